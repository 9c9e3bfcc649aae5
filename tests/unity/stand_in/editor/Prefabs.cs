// Prefab instances. A property is an override while it differs from the prefab's.
using System.Collections.Generic;
using UnityEngine;

namespace UnityEditor
{
    public enum InteractionMode { AutomatedAction, UserAction }

    public sealed class PrefabUtility
    {
        internal static readonly List<Object> Overridden = new List<Object>();

        /// <summary>For each component of an instance, the prefab's.</summary>
        internal static readonly Dictionary<Object, Object> Sources = new Dictionary<Object, Object>();

        public static void RecordPrefabInstancePropertyModifications(Object targetObject) =>
            Overridden.Add(targetObject);

        public static TObject GetCorrespondingObjectFromSource<TObject>(TObject componentOrGameObject)
            where TObject : Object =>
            Sources.TryGetValue(componentOrGameObject, out var source) ? (TObject)source : null;

        public static void ApplyPropertyOverride(
            SerializedProperty instanceProperty, string assetPath, InteractionMode action)
        {
            var target = instanceProperty.Target;
            do SerializedFields.Set(
                target = Sources[target], instanceProperty.Path, SerializedFields.Copy(instanceProperty.Value));
            while (AssetDatabase.GetAssetPath(target) != assetPath);
        }

        public static void RevertPropertyOverride(SerializedProperty instanceProperty, InteractionMode action)
        {
            var (target, path) = (instanceProperty.Target, instanceProperty.Path);
            SerializedFields.Set(target, path, SerializedFields.Copy(SerializedFields.Get(Sources[target], path)));
        }
    }
}

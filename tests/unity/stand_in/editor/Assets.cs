// UnityEditor's assets, importers and session.
using System;
using System.Collections.Generic;
using System.Linq;
using UnityEngine;
using Object = UnityEngine.Object;

namespace UnityEditor
{
    public enum ImportAssetOptions { Default, ForceUpdate }
    public class AssetPostprocessor { }

    public sealed class AssetDatabase
    {
        /// <summary>Each file's objects, the main one first.</summary>
        internal static readonly Dictionary<string, List<Object>> Files = new Dictionary<string, List<Object>>();
        internal static readonly Dictionary<string, string> Paths = new Dictionary<string, string>();
        internal static Action<string> Import;

        internal static Object Load(string path, Type type) =>
            Files.TryGetValue(path, out var objects) ? objects.Find(type.IsInstanceOfType) : null;

        public static T LoadAssetAtPath<T>(string assetPath) where T : Object => (T)Load(assetPath, typeof(T));
        public static string GetAssetPath(Object assetObject) =>
            Files.FirstOrDefault(file => file.Value.Contains(assetObject)).Key ?? "";
        public static string GUIDToAssetPath(string guid) => Paths[guid];
        public static void ImportAsset(string path, ImportAssetOptions options) => Import(path);
        public static void CreateAsset(Object asset, string path) => Files[path] = new List<Object> { asset };
        public static void SaveAssetIfDirty(Object obj) { }
    }

    public sealed class EditorApplication
    {
        public delegate void CallbackFunction();
        public static CallbackFunction delayCall;
        public static double timeSinceStartup { get; internal set; }
    }

    public class SessionState
    {
        internal static readonly Dictionary<string, string> Values = new Dictionary<string, string>();
        public static void SetString(string key, string value) => Values[key] = value;
        public static string GetString(string key, string defaultValue) =>
            Values.TryGetValue(key, out var value) ? value : defaultValue;
    }
}

namespace UnityEditor.AssetImporters
{
    public class AssetImportContext
    {
        public string assetPath { get; internal set; }
        public void AddObjectToAsset(string identifier, Object obj) => AssetDatabase.Files[assetPath].Add(obj);
        public void LogImportWarning(string msg, Object obj = null) => Debug.LogWarning(msg, obj);
    }
}

namespace UnityEditor.SceneManagement
{
    public enum NewSceneSetup { EmptyScene, DefaultGameObjects }
    public enum NewSceneMode { Single, Additive }

    public sealed class EditorSceneManager
    {
        public static bool SaveCurrentModifiedScenesIfUserWantsTo() => true;
        public static void NewScene(NewSceneSetup setup, NewSceneMode mode) =>
            Camera.main = new GameObject("Main Camera").AddComponent<Camera>();
    }
}

namespace Unity.InferenceEngine
{
    public struct ONNXModelMetadata { public Dictionary<string, string> MetadataProps; }

    public interface IONNXMetadataImportCallbackReceiver
    {
        void OnMetadataImported(UnityEditor.AssetImporters.AssetImportContext ctx, ONNXModelMetadata metadata);
    }
}

using System;
using UnityEditor;
using Object = UnityEngine.Object;

namespace AbcRl.Editing
{
    static class UndoableEdit
    {
        /// <summary>Runs change, recording an undo step and prefab instance overrides for objects.</summary>
        public static void Apply(string name, Action change, params Object[] objects)
        {
            Undo.RecordObjects(objects, name);
            change();
            foreach (var target in objects) PrefabUtility.RecordPrefabInstancePropertyModifications(target);
        }
    }
}

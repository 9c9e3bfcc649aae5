using System.Linq;
using UnityEditor;
using UnityEngine;

/// <summary>Prefabs, and the menu of an inspector's row.</summary>
static class Prefabs
{
    /// <summary>Make one bot a prefab asset of its own name, and an identical bot its instance.</summary>
    public static void LinkToPrefab(string instance, string prefab)
    {
        var parts = Bots.Find<Transform>(prefab).gameObject.Components;
        AssetDatabase.Files[prefab] = parts.ToList<Object>();
        foreach (var (instanceComponent, source) in Bots.Find<Transform>(instance).gameObject.Components.Zip(parts))
            PrefabUtility.Sources[instanceComponent] = source;
    }

    /// <summary>Apply a row to a prefab, or with none revert it. Unity then reloads the inspector.</summary>
    public static void UseRowMenu(string label, string applyTo = null)
    {
        var row = EditorGUI.Rows[label];
        if (applyTo != null) PrefabUtility.ApplyPropertyOverride(row, applyTo, InteractionMode.UserAction);
        else PrefabUtility.RevertPropertyOverride(row, InteractionMode.UserAction);
        Inspector.Reload();
    }

    public static string[] GetPrefabOverrides() =>
        PrefabUtility.Overridden.Select(part => $"{part.name}.{part.GetType().Name}").ToArray();
}

using System;
using System.Linq;
using UnityEditor;

namespace AbcRl.Editing
{
    /// <summary>
    /// Propagates a prefab's Apply or Revert of the Brain row to the model on Behavior Parameters.
    /// Unity 2023.2 has no event for Apply, but reloads the inspector.
    /// </summary>
    static class PrefabBrainSync
    {
        static HumanLike[] _overridingAgents = Array.Empty<HumanLike>();

        /// <summary>Propagates any Apply or Revert since the last call, and tracks these agents for the next.</summary>
        public static void Sync(HumanLike[] agents)
        {
            var resolvedAgents = _overridingAgents.Where(agent => agent != null && !OverridesBrain(agent)).ToArray();
            _overridingAgents = agents.Where(OverridesBrain).ToArray();
            foreach (var agent in resolvedAgents)
            {
                var model = new SerializedObject(agent.Behavior).FindProperty("m_Model");
                if (!model.prefabOverride) continue;
                if (agent.Behavior.Model == agent.Brain.Model) ApplyModelOverride(agent, model);
                else PrefabUtility.RevertPropertyOverride(model, InteractionMode.UserAction);
            }
        }

        static bool OverridesBrain(HumanLike agent) =>
            new SerializedObject(agent).FindProperty("_brain._model").prefabOverride;

        // With nested prefabs and variants, the Apply target is the innermost source that now has the model.
        static void ApplyModelOverride(HumanLike agent, SerializedProperty model)
        {
            var target = agent;
            while (PrefabUtility.GetCorrespondingObjectFromSource(target) is HumanLike source &&
                   source.Brain.Model == agent.Brain.Model)
                target = source;
            if (target != agent)
                PrefabUtility.ApplyPropertyOverride(
                    model, AssetDatabase.GetAssetPath(target), InteractionMode.UserAction);
        }
    }
}

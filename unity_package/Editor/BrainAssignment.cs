using System.Collections.Generic;
using System.Linq;
using Unity.MLAgents.Policies;
using UnityEditor;
using UnityEngine;
#if ABCRL_SENTIS
using Unity.Sentis;
#else
using Unity.InferenceEngine;
#endif

namespace AbcRl.Editing
{
    /// <summary>Assigns brains to agents in the editor, and keeps each card synchronized with its model.</summary>
    [InitializeOnLoad]
    static class BrainAssignment
    {
        static readonly HashSet<string> ReimportedPaths = new HashSet<string>();
        static readonly HashSet<BehaviorParameters> ChangedInPlayMode = new HashSet<BehaviorParameters>();

        static BrainAssignment()
        {
            Undo.postprocessModifications += HandleModelModifications;
            Undo.undoRedoPerformed += ReloadChangedModels;
        }

        /// <summary>
        /// Pairs a model with its card. A model imported before this package was installed has no card, so it is
        /// reimported once.
        /// </summary>
        public static Brain Load(ModelAsset model)
        {
            if (model == null || Brain.Of(model).CardAsset != null) return Brain.Of(model);
            var path = AssetDatabase.GetAssetPath(model);
            if (!path.EndsWith(".onnx") || !ReimportedPaths.Add(path)) return Brain.Of(model);
            AssetDatabase.ImportAsset(path, ImportAssetOptions.ForceUpdate);
            return Brain.Of(AssetDatabase.LoadAssetAtPath<ModelAsset>(path));
        }

        /// <summary>
        /// Assigns a model to every compatible agent. Returns the first incompatible agent's error, or null.
        /// </summary>
        public static string Assign(ModelAsset model, IEnumerable<HumanLike> agents)
        {
            var brain = Load(model);
            string firstError = null;
            foreach (var agent in agents)
            {
                if (agent.ProblemWith(brain) is string error) firstError ??= error;
                else UndoableEdit.Apply("Change Brain", () => agent.Brain = brain, agent, agent.Behavior);
                if (Application.IsPlaying(agent)) ChangedInPlayMode.Add(agent.Behavior);
            }
            return firstError;
        }

        /// <summary>Applies a model change made outside the inspector, such as by a script or a new export.</summary>
        public static void SyncWithBehavior(HumanLike agent)
        {
            var brain = Brain.Of(agent.Behavior.Model);
            if (brain.Model == agent.Brain.Model && brain.CardAsset == agent.Brain.CardAsset) return;
            agent.ApplyBrain(brain);
            EditorUtility.SetDirty(agent);
            PrefabUtility.RecordPrefabInstancePropertyModifications(agent);
        }

        // Undo restores the backing field without calling the setter, and only the setter loads a model.
        static void ReloadChangedModels()
        {
            ChangedInPlayMode.RemoveWhere(behavior => behavior == null);
            foreach (var behavior in ChangedInPlayMode) behavior.Model = behavior.Model;
        }

        static UndoPropertyModification[] HandleModelModifications(UndoPropertyModification[] changes)
        {
            var modifiedBehaviors = changes.Select(change => change.currentValue)
                .Where(change => change?.propertyPath == "m_Model")
                .Select(change => change.target).OfType<BehaviorParameters>();
            foreach (var behavior in modifiedBehaviors)
            {
                var group = Undo.GetCurrentGroup();
                EditorApplication.delayCall += () => ApplyModelChange(behavior, group);
            }
            return changes;
        }

        static void ApplyModelChange(BehaviorParameters behavior, int undoGroup)
        {
            if (behavior == null || !behavior.TryGetComponent<HumanLike>(out var agent)) return;
            if (agent.Brain.Model == behavior.Model) return;
            var brain = Load(behavior.Model);
            UndoableEdit.Apply("Change Brain", () => agent.ApplyBrain(brain), agent);
            Undo.CollapseUndoOperations(undoGroup);
        }
    }

    /// <summary>Draws a Brain field of any script as an object field for an ONNX file.</summary>
    [CustomPropertyDrawer(typeof(Brain))]
    sealed class BrainDrawer : PropertyDrawer
    {
        public override void OnGUI(Rect position, SerializedProperty property, GUIContent label)
        {
            if (!DrawModelField(position, property, label, out var model)) return;
            var brain = BrainAssignment.Load(model);
            property.FindPropertyRelative("_model").objectReferenceValue = brain.Model;
            property.FindPropertyRelative("_card").objectReferenceValue = brain.CardAsset;
        }

        /// <summary>
        /// Returns whether the user assigned a model. The row displays the model but is bound to the whole Brain,
        /// so that a prefab's Apply and Revert include the card.
        /// </summary>
        public static bool DrawModelField(Rect row, SerializedProperty brain, GUIContent label, out ModelAsset model)
        {
            var currentModel = brain.FindPropertyRelative("_model").objectReferenceValue;
            label = EditorGUI.BeginProperty(row, label, brain);
            EditorGUI.BeginChangeCheck();
            model = EditorGUI.ObjectField(row, label, currentModel, typeof(ModelAsset), false) as ModelAsset;
            var isChanged = EditorGUI.EndChangeCheck();
            EditorGUI.EndProperty();
            return isChanged;
        }
    }
}

using System;
using System.Linq;
using UnityEditor;
using UnityEngine;

namespace AbcRl.Editing
{
    [CustomEditor(typeof(HumanLike))]
    [CanEditMultipleObjects]
    sealed class HumanLikeEditor : Editor
    {
        static readonly GUIContent
            BrainLabel = new GUIContent("Brain", "An .onnx file. You can swap it while playing."),
            CostsLabel = new GUIContent("Costs", "The names that your scripts pass to ReportCost, such as bump.");

        HumanLike[] _agents;
        TuningSection _tuning;
        TurningSection _turning;

        // A domain reload serializes private fields too, which would turn a null string into an empty one.
        [NonSerialized] string _assignmentError, _validationError;
        [NonSerialized] double _nextValidationTime;

        void OnEnable()
        {
            _agents = targets.OfType<HumanLike>().ToArray();
            PrefabBrainSync.Sync(_agents);
            foreach (var agent in _agents) BrainAssignment.SyncWithBehavior(agent);
            _tuning = new TuningSection(serializedObject.FindProperty("_tuning"), _agents);
            _turning = new TurningSection(serializedObject.FindProperty("_turning"), _agents);
        }

        void OnDisable() => _turning.StopDetecting();

        public override bool RequiresConstantRepaint() => Application.isPlaying;

        public override void OnInspectorGUI()
        {
            serializedObject.Update();
            DrawBrain();
            DrawHeading("Sliders");
            _tuning.Draw();
            if (_agents.Length == 1) StatisticsSection.Draw(_agents[0]);
            DrawHeading("Turning");
            _turning.Draw();
            DrawCosts();
            serializedObject.ApplyModifiedProperties();

            EditorGUILayout.Space();
            if (_agents.Length == 1 && GUILayout.Button("Write Trainer Config…"))
            {
                ConfigDialog.Open(_agents[0]);
                GUIUtility.ExitGUI();
            }
        }

        void DrawBrain()
        {
            var brainProperty = serializedObject.FindProperty("_brain");
            if (BrainDrawer.DrawModelField(EditorGUILayout.GetControlRect(), brainProperty, BrainLabel, out var model))
            {
                (_assignmentError, _nextValidationTime) = (BrainAssignment.Assign(model, _agents), 0);
                GUIUtility.ExitGUI();
            }

            // Any component can change the agent's shapes, and validation is too slow for every repaint, so poll.
            if (Event.current.type == EventType.Layout && EditorApplication.timeSinceStartup >= _nextValidationTime)
            {
                PrefabBrainSync.Sync(_agents);
                _validationError = _agents.Select(FindValidationError).FirstOrDefault(error => error != null);
                _nextValidationTime = EditorApplication.timeSinceStartup + 1;
            }
            if (!AgentReflection.IsSupported)
                EditorGUILayout.HelpBox(BrainValidator.UnsupportedVersionWarning, MessageType.Warning);
            var deviceErrors = _agents.Select(agent => BrainValidator.FindDeviceError(agent.Behavior));
            if (deviceErrors.FirstOrDefault(error => error != null) is string deviceError)
                EditorGUILayout.HelpBox(deviceError, MessageType.Error);
            if (_assignmentError != null)
                EditorGUILayout.HelpBox($"The brain was not changed. {_assignmentError}", MessageType.Error);
            if (_validationError != null) EditorGUILayout.HelpBox(_validationError, MessageType.Error);
            else if (!brainProperty.FindPropertyRelative("_model").hasMultipleDifferentValues)
                EditorGUILayout.HelpBox(DescribeBrain(_agents[0].Brain), MessageType.Info);
        }

        // A sensor's size cannot change in Play mode.
        void DrawCosts()
        {
            EditorGUILayout.Space();
            using (new EditorGUI.DisabledScope(_agents.Any(Application.IsPlaying)))
                EditorGUILayout.PropertyField(serializedObject.FindProperty("_costs"), CostsLabel);
            if (_agents.Select(agent => agent.CostNameError).FirstOrDefault(message => message != null) is string error)
                EditorGUILayout.HelpBox(error, MessageType.Error);
        }

        static string FindValidationError(HumanLike agent) =>
            agent.ProblemWith(agent.Brain) ??
            (BrainValidator.FindSensorOrderError(agent.Sensor.Agent) is string error ? $"{agent.name}: {error}" : null);

        static string DescribeBrain(Brain brain)
        {
            const string ExportCommand = "abcrl export RUN --sliders";
            const string NextTrainingHint = "The sliders apply to the next training: press Write Trainer Config.";
            if (brain.Model == null) return $"No brain yet. {NextTrainingHint}";
            if (!(brain.Card is Card card))
                return $"A stock brain. It plays as it was trained, and is measured. {NextTrainingHint}";
            var missingInput = card.skills.Length > 0 && !card.HasSkill ? "Skill"
                : card.personas.Length > 1 && !card.HasPersonas ? "Persona"
                : null;
            if (card.has_dial)
                return $"A dial brain, trained for {card.steps:N0} steps. The sliders act at its next decision." +
                       (missingInput != null ? $" For {missingInput} too, run: {ExportCommand}" : "");
            var persona = string.IsNullOrEmpty(card.setting.persona) ? "" : $" as {card.setting.persona}";
            var skill = card.skills.Length > 0 ? $" and skill {card.setting.skill:0.##}" : "";
            return card.dial.Length > 0
                ? $"This file plays at dial {card.setting.dial:0.##}{skill}{persona}, but its run learnt the " +
                  $"whole dial. For a file that obeys the sliders, run: {ExportCommand}"
                : $"A plain brain, with no dial. It plays as it was trained, and is measured. {NextTrainingHint}";
        }

        static void DrawHeading(string text)
        {
            EditorGUILayout.Space();
            EditorGUILayout.LabelField(text, EditorStyles.boldLabel);
        }
    }
}

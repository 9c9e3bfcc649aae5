using System;
using UnityEditor;
using UnityEngine;

namespace AbcRl.Editing
{
    /// <summary>The inspector's turn mapping, and Detect Turn Action.</summary>
    sealed class TurningSection
    {
        static readonly string[] KindLabels = { "Not set", "A discrete branch", "A continuous action" };

        readonly SerializedProperty _turning, _branch, _continuous, _degrees;
        readonly HumanLike[] _agents;
        TurnDetectionSession _session;

        public TurningSection(SerializedProperty turning, HumanLike[] agents)
        {
            (_turning, _agents) = (turning, agents);
            _branch = turning.FindPropertyRelative("turn.branch");
            _continuous = turning.FindPropertyRelative("turn.continuous");
            _degrees = turning.FindPropertyRelative("turn.degrees");
        }

        public void Draw()
        {
            DrawMapping();
            DrawField(
                nameof(Turning.window), "Shaking Window", "Opposite turns within this many decisions are shaking.");
            if (!_agents[0].TryGetComponent<Unity.MLAgents.DecisionRequester>(out _))
                DrawField(nameof(Turning.decisions_per_second), "Decisions a Second", "0 if it is not known.");
            if (_agents.Length > 1) return;

            var agent = _agents[0];
            if (agent.Turning.FindError(AgentReflection.GetActionLayout(agent.Sensor.Agent)) is string error)
                EditorGUILayout.HelpBox(error, MessageType.Warning);
            if (!agent.Turning.turn.IsSet)
                EditorGUILayout.HelpBox("Optional. Training calms every control anyway; naming the turn also " +
                                        "measures and charges shaking and spinning.", MessageType.Info);
            if (FormatTurning(agent.EffectiveTurning) != FormatTurning(agent.Turning))
                EditorGUILayout.HelpBox(
                    $"This brain keeps what it was trained with: {FormatTurning(agent.EffectiveTurning)}. " +
                    "The settings above apply to the next training.", MessageType.Info);
            DrawDetection(agent);
        }

        public void StopDetecting() => _session?.Stop();

        void DrawMapping()
        {
            var kind = _branch.intValue >= 0 ? 1 : _continuous.intValue >= 0 ? 2 : 0;
            EditorGUI.showMixedValue = _branch.hasMultipleDifferentValues || _continuous.hasMultipleDifferentValues;
            EditorGUI.BeginChangeCheck();
            var selectedKind = EditorGUILayout.Popup("Turns With", kind, KindLabels);
            if (EditorGUI.EndChangeCheck() && (selectedKind != kind || EditorGUI.showMixedValue))
            {
                _branch.intValue = selectedKind == 1 ? 0 : -1;
                _continuous.intValue = selectedKind == 2 ? 0 : -1;
                if (selectedKind == 2) _degrees.arraySize = 1;
            }
            EditorGUI.showMixedValue = false;
            if (kind == 0) return;

            EditorGUILayout.PropertyField(kind == 1 ? _branch : _continuous, new GUIContent("Index"));
            var tooltip =
                kind == 1 ? "The turn of each action in one decision." : "The turn in one decision at an action of 1.";
            EditorGUILayout.PropertyField(_degrees, new GUIContent("Degrees", tooltip));
            if (kind == 2)
                DrawField(
                    nameof(Turning.dead_zone), "Dead Zone", "A turn of at most this many degrees counts as none.");
        }

        void DrawDetection(HumanLike agent)
        {
            var isRunning = _session != null && _session.IsRunning;
            using (new EditorGUI.DisabledScope(!Application.IsPlaying(agent)))
            {
                var label = new GUIContent(isRunning ? "Stop Detecting" : "Detect Turn Action", "Needs Play mode.");
                if (GUILayout.Button(label))
                {
                    StopDetecting();
                    _session = isRunning ? null : new TurnDetectionSession(agent);
                    GUIUtility.ExitGUI();
                }
            }
            if (_session != null) EditorGUILayout.HelpBox(_session.Status, MessageType.Info);

            var detectedTurn = TurnDetectionSession.GetDetectedTurn(agent);
            if (detectedTurn == null || detectedTurn.ToString() == agent.Turning.turn.ToString()) return;
            EditorGUILayout.HelpBox($"Detected in Play mode: {detectedTurn}", MessageType.Info);
            if (GUILayout.Button("Use Detected Turn")) TurnDetectionSession.ApplyTurn(detectedTurn, agent);
        }

        void DrawField(string name, string label, string tooltip) =>
            EditorGUILayout.PropertyField(_turning.FindPropertyRelative(name), new GUIContent(label, tooltip));

        static string FormatTurning(Turning turning) =>
            FormattableString.Invariant($"turn {turning.turn}, window {turning.Window}, dead zone {turning.DeadZone}°");
    }
}

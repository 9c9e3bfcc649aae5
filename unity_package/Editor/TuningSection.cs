using System.Linq;
using UnityEditor;
using UnityEngine;

namespace AbcRl.Editing
{
    /// <summary>The inspector's sliders, score settings and presets.</summary>
    sealed class TuningSection
    {
        public static readonly GUIContent
            Skill = new GUIContent("Skill", "From 0, late and imprecise, to 1, the strongest that the brain plays."),
            W = new GUIContent("W", "The most that looking human may weigh. Higher is calmer, and may cost score."),
            H = new GUIContent("h", "How gradually the weight rises with the score. Small values act like a switch."),
            Threshold = new GUIContent("V_th", "Below this score the bot tries harder; above it, it relaxes."),
            Source = new GUIContent("Score From", "Episodes: each one's reward. Window: the reward over some " +
                                                  "decisions. Game: calls to ReportScore. Fixed: none; Λ is W."),
            Window = new GUIContent("Decisions a Score"),
            Episodes = new GUIContent("Scores in V_avg", "V_avg is the mean of this many of the latest scores.");

        readonly SerializedProperty _tuning;
        readonly HumanLike[] _agents;

        public TuningSection(SerializedProperty tuning, HumanLike[] agents) => (_tuning, _agents) = (tuning, agents);

        public void Draw()
        {
            var ranges = new SliderRanges(_agents[0].Brain.Card, _agents[0].V_avg);
            var source = _tuning.FindPropertyRelative(nameof(Tuning.source));
            bool MayHaveSource(ScoreSource kind) => source.hasMultipleDifferentValues || source.intValue == (int)kind;
            var usesScore = source.hasMultipleDifferentValues || !MayHaveSource(ScoreSource.Fixed);
            var usesWindow = MayHaveSource(ScoreSource.Window);

            EditorGUI.BeginChangeCheck();
            PersonaSection.Draw(_tuning.FindPropertyRelative(nameof(Tuning.persona)), _agents);
            if (_agents.Any(agent => agent.Brain.Card?.HasSkill == true)) DrawSkill();
            DrawSlider(nameof(Tuning.W), W, 0, ranges.MaxW);
            if (usesScore)
            {
                DrawSlider(nameof(Tuning.h), H, ranges.MinH, ranges.MaxH);
                DrawSlider(nameof(Tuning.V_th), Threshold, ranges.MinScore, ranges.MaxScore);
            }
            EditorGUILayout.PropertyField(source, Source);
            if (usesWindow)
                EditorGUILayout.PropertyField(_tuning.FindPropertyRelative(nameof(Tuning.scoreWindow)), Window);
            if (usesScore)
                EditorGUILayout.PropertyField(_tuning.FindPropertyRelative(nameof(Tuning.episodes)), Episodes);
            DrawPresets();
            if (!EditorGUI.EndChangeCheck()) return;
            foreach (var agent in _agents) agent.Sensor.Statistics.ClearCosts();
        }

        public static void DrawSkillSlider(SerializedProperty tuning)
        {
            var handicap = tuning.FindPropertyRelative(nameof(Tuning.handicap));
            var row = EditorGUILayout.GetControlRect();
            var label = EditorGUI.BeginProperty(row, Skill, handicap);
            EditorGUI.BeginChangeCheck();
            var skill = EditorGUI.Slider(row, label, new Tuning { handicap = handicap.doubleValue }.Skill, 0, 1);
            if (EditorGUI.EndChangeCheck()) handicap.doubleValue = new Tuning { Skill = skill }.handicap;
            EditorGUI.EndProperty();
        }

        void DrawSkill()
        {
            DrawSkillSlider(_tuning);
            if (_agents.Length > 1) return;
            EditorGUILayout.LabelField("Reaction Time", $"{_agents[0].ReactionMs:0} ms");
            EditorGUILayout.LabelField("Expected Score", $"{_agents[0].TargetScore:G4}");
        }

        // EditorGUI.Slider would clamp a typed value to [min, max].
        void DrawSlider(string field, GUIContent label, float min, float max)
        {
            var property = _tuning.FindPropertyRelative(field);
            var row = EditorGUILayout.GetControlRect();
            var fieldWidth = EditorGUIUtility.labelWidth + 64;
            EditorGUI.PropertyField(new Rect(row.x, row.y, fieldWidth, row.height), property, label);

            EditorGUI.BeginChangeCheck();
            var track = new Rect(row.x + fieldWidth + 6, row.y, row.width - fieldWidth - 6, row.height);
            var value = GUI.HorizontalSlider(track, property.floatValue, min, max);
            if (EditorGUI.EndChangeCheck()) property.floatValue = value;
        }

        void DrawPresets()
        {
            EditorGUILayout.BeginHorizontal();
            var selectedPreset = (Preset)EditorGUILayout.ObjectField("Apply Preset", null, typeof(Preset), false);
            var isSaveClicked = _agents.Length == 1 && GUILayout.Button("Save…", GUILayout.Width(64));
            EditorGUILayout.EndHorizontal();

            if (selectedPreset != null)
                foreach (var agent in _agents)
                    UndoableEdit.Apply("Apply Preset", () => agent.Tuning = selectedPreset.Tuning, agent);
            if (!isSaveClicked) return;
            SavePreset(_agents[0].Tuning);
            GUIUtility.ExitGUI();
        }

        static void SavePreset(Tuning tuning)
        {
            var path = EditorUtility.SaveFilePanelInProject("Save Preset", "Preset", "asset", "Save these sliders.");
            if (string.IsNullOrEmpty(path)) return;

            // Changing a preset in place keeps every reference to it.
            var preset = AssetDatabase.LoadAssetAtPath<Preset>(path);
            if (preset == null) AssetDatabase.CreateAsset(preset = ScriptableObject.CreateInstance<Preset>(), path);
            UndoableEdit.Apply("Save Preset", () => preset.Tuning = tuning, preset);
            EditorUtility.SetDirty(preset);
            AssetDatabase.SaveAssetIfDirty(preset);
        }
    }
}

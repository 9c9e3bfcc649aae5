using System.IO;
using UnityEditor;
using UnityEngine;

namespace AbcRl.Editing
{
    /// <summary>The Write Trainer Config dialog.</summary>
    sealed class ConfigDialog : EditorWindow
    {
        const string Title = "Write Trainer Config";

        static readonly GUIContent SkillLabel = new GUIContent(
            "Train a Skill Slider", "One brain then plays from easy to hard, and reacts no faster than a person.");
        static readonly GUIContent RecordingsLabel = new GUIContent(
            "Recordings", "Optional: a directory of .demo files to learn from. Each subdirectory is a persona.");

        [SerializeField] HumanLike _agent;
        [SerializeField] bool _skill, _hasWeightedCosts;
        [SerializeField] string _recordingsText = "";

        // The editor's working directory is the project's root. Windows' Copy as Path adds the quotes.
        string RecordingsDirectory => _recordingsText.Trim().Trim('"');

        public static void Open(HumanLike agent)
        {
            var error = agent.Turning.FindError(AgentReflection.GetActionLayout(agent.Sensor.Agent)) ??
                agent.CostNameError;
            if (error != null)
            {
                EditorUtility.DisplayDialog(Title, error, "OK");
                return;
            }
            var dialog = GetWindow<ConfigDialog>(true, Title);
            (dialog._agent, dialog._skill) = (agent, agent.Brain.Card?.skills.Length > 0);
            dialog._hasWeightedCosts = dialog.CreateConfig().HasWeightedCosts;
        }

        void OnGUI()
        {
            if (_agent == null)
            {
                Close();
                return;
            }
            _skill = EditorGUILayout.ToggleLeft(SkillLabel, _skill);
            DrawRecordingsField();
            var isDirectoryMissing = RecordingsDirectory != "" && !Directory.Exists(RecordingsDirectory);
            if (isDirectoryMissing)
                EditorGUILayout.HelpBox(
                    $"Recordings: {RecordingsDirectory} is not a directory. A relative path starts from the " +
                    "project's root. Leave it empty to train without recordings.", MessageType.Error);
            EditorGUILayout.HelpBox(
                "The trainer can find its own weights, which calms every control. Or it can take W, h and V_th " +
                "from the sliders, which needs a turn or named costs to weigh, and cannot train Skill.",
                MessageType.None);
            using (new EditorGUI.DisabledScope(isDirectoryMissing))
                if (GUILayout.Button("Let the Trainer Find Them")) WriteConfig(null);
            using (new EditorGUI.DisabledScope(isDirectoryMissing || _skill || !_hasWeightedCosts))
                if (GUILayout.Button("Use the Sliders")) WriteConfig(_agent.Tuning);
        }

        void DrawRecordingsField()
        {
            EditorGUILayout.BeginHorizontal();
            _recordingsText = EditorGUILayout.TextField(RecordingsLabel, _recordingsText);
            var isBrowseClicked = GUILayout.Button("Browse…", GUILayout.Width(72));
            EditorGUILayout.EndHorizontal();
            if (!isBrowseClicked) return;

            var directory = EditorUtility.OpenFolderPanel(RecordingsLabel.text, Application.dataPath, "");
            if (!string.IsNullOrEmpty(directory)) _recordingsText = directory;
            GUIUtility.keyboardControl = 0; // a focused text field would keep displaying its previous text
            GUIUtility.ExitGUI();
        }

        void WriteConfig(Tuning? sliders)
        {
            var path = EditorUtility.SaveFilePanel(Title, Path.GetDirectoryName(Application.dataPath), "bot", "yaml");
            if (!string.IsNullOrEmpty(path))
            {
                File.WriteAllText(path, CreateConfig().ToYaml(sliders));
                Debug.Log($"Run mlagents-learn \"{path}\" --run-id NAME, and then press Play.", _agent);
                Close();
            }
            GUIUtility.ExitGUI();
        }

        TrainerConfig CreateConfig() => new TrainerConfig
        {
            Behavior = _agent.Behavior.BehaviorName,
            Turning = _agent.Turning,
            DecisionsPerSecond = _agent.DecisionsPerSecond,
            ReportedCosts = _agent.Costs,
            Skill = _skill,
            RecordingsDirectory = Directory.Exists(RecordingsDirectory) ? Path.GetFullPath(RecordingsDirectory) : null,
            Card = _agent.Brain.Card,
            CardJson = _agent.Brain.Card != null ? _agent.Brain.CardAsset.Json : null,
        };
    }
}

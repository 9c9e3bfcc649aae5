using UnityEditor;
using UnityEngine;

namespace AbcRl.Editing
{
    /// <summary>A preset's inspector, which displays the serialized handicap as Skill.</summary>
    [CustomEditor(typeof(Preset))]
    [CanEditMultipleObjects]
    sealed class PresetEditor : Editor
    {
        public override void OnInspectorGUI()
        {
            serializedObject.Update();
            var tuning = serializedObject.FindProperty("_tuning");
            void DrawField(string name, GUIContent label) =>
                EditorGUILayout.PropertyField(tuning.FindPropertyRelative(name), label);

            DrawField(nameof(Tuning.persona), PersonaSection.Label);
            TuningSection.DrawSkillSlider(tuning);
            DrawField(nameof(Tuning.W), TuningSection.W);
            DrawField(nameof(Tuning.h), TuningSection.H);
            DrawField(nameof(Tuning.V_th), TuningSection.Threshold);
            DrawField(nameof(Tuning.source), TuningSection.Source);
            DrawField(nameof(Tuning.scoreWindow), TuningSection.Window);
            DrawField(nameof(Tuning.episodes), TuningSection.Episodes);
            serializedObject.ApplyModifiedProperties();
        }
    }
}

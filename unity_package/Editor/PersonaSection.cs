using System.Linq;
using UnityEditor;
using UnityEngine;

namespace AbcRl.Editing
{
    /// <summary>The inspector's Persona dropdown, and the card's data on the selected persona.</summary>
    static class PersonaSection
    {
        public static readonly GUIContent Label = new GUIContent(
            "Persona", "Whose recordings the bot plays like. Without a name, one is drawn for each episode.");

        public static void Draw(SerializedProperty persona, HumanLike[] agents)
        {
            var cards = agents.Select(agent => agent.Brain.Card).Where(card => card?.HasPersonas == true).ToArray();
            var warning = agents.Select(BrainValidator.FindPersonaWarning).FirstOrDefault(text => text != null);

            // A warning also shows the dropdown, so that the name can be cleared.
            if (cards.Length == 0 && warning == null) return;
            DrawDropdown(persona, cards);
            if (warning != null) EditorGUILayout.HelpBox(warning, MessageType.Warning);
            if (agents.Length == 1 && cards.Length == 1) DrawDetails(agents[0], cards[0]);
        }

        /// <summary>The persona that the readouts describe, or null for all personas.</summary>
        public static string GetDisplayedPersona(HumanLike agent) =>
            agent.Brain.Card?.SelectPersona(agent.Persona)?.name ??
            (Application.IsPlaying(agent) ? agent.CurrentPersona : null);

        static void DrawDropdown(SerializedProperty persona, Card[] cards)
        {
            var names = cards.SelectMany(card => card.Personas).Distinct().Prepend("").ToList();
            var options = names.Skip(1).Prepend(cards.Length > 0 ? "Drawn for Each Episode" : "None").ToList();
            var storedName = string.IsNullOrWhiteSpace(persona.stringValue) ? "" : persona.stringValue;
            var matches = cards.Select(card => card.SelectPersona(storedName)?.name);
            var selectedName = matches.FirstOrDefault(name => name != null) ?? storedName;
            if (!names.Contains(selectedName))
            {
                names.Add(selectedName);
                options.Add($"{selectedName} (unavailable)");
            }

            var row = EditorGUILayout.GetControlRect();
            var label = EditorGUI.BeginProperty(row, Label, persona);
            EditorGUI.BeginChangeCheck();
            var index = EditorGUI.Popup(
                row, label, names.IndexOf(selectedName), options.Select(text => new GUIContent(text)).ToArray());
            if (EditorGUI.EndChangeCheck()) persona.stringValue = names[index];
            EditorGUI.EndProperty();
        }

        static void DrawDetails(HumanLike agent, Card card)
        {
            if (!(card.SelectPersona(GetDisplayedPersona(agent)) is Card.PersonaEntry persona)) return;
            if (card.SelectPersona(agent.Persona) == null) EditorGUILayout.LabelField("This Episode", persona.name);
            var humanScore = persona.has_human_score ? $", score {persona.human_score:G4}" : "";
            EditorGUILayout.LabelField("Recordings", $"{persona.minutes:0.#} min{humanScore}");
            if (agent.Source == ScoreSource.Fixed) return;
            var (V_th, h) = card.ConvertToPersonaScale(agent.Tuning, persona);
            EditorGUILayout.LabelField("In Its Own Score", $"V_th {V_th:G4}, h {h:G3}");
        }
    }
}

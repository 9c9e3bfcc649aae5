using System;
using System.Linq;
using UnityEngine;

namespace AbcRl.Samples.Banana
{
    /// <summary>Two fields whose bots share one brain, and play as different personas.</summary>
    public sealed class BananaPersonas : MonoBehaviour
    {
        public Brain brain;
        public int seed;

        BananaField[] _fields;

        // The values of HumanLike.Persona that the buttons select. The last is null, which draws one.
        string[] _choices;

        void Start()
        {
            _choices = (brain.Card?.Personas ?? Array.Empty<string>()).Append(null).ToArray();
            _fields = new[] { "Left", "Right" }
                .Select((title, index) => SideBySide.AddField(transform, index, title, brain, seed)).ToArray();
            for (var index = 0; index < _fields.Length; index++)
                foreach (var bot in _fields[index].Bots) bot.Persona = _choices.ElementAtOrDefault(index);
        }

        void Update() => SideBySide.FitCamera();

        void OnGUI()
        {
            for (var index = 0; index < _fields.Length; index++)
            {
                var bots = _fields[index].Bots;
                SideBySide.DrawSummary(index, string.Join(", ", bots.Select(bot => bot.CurrentPersona)), bots);
                var row = SideBySide.GetRow(index, 54, 22);
                var current = Array.IndexOf(_choices, bots[0].Persona);
                var selected = GUI.Toolbar(row, current, _choices.Select(name => name ?? "Any").ToArray());
                if (selected != current)
                    foreach (var bot in bots) bot.Persona = _choices[selected];
                ScreenSliders.Draw(row.x, row.yMax + 4, bots);
            }
            GUI.Label(new Rect(10, Screen.height - 30, Screen.width - 20, 24),
                "The sample's personas were learnt from scripted play, not from people.");
        }
    }
}

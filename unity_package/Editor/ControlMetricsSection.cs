using System.Linq;
using UnityEditor;

namespace AbcRl.Editing
{
    /// <summary>The inspector's list of a brain's controls, with the metrics measured in training.</summary>
    static class ControlMetricsSection
    {
        public static void Draw(Card card, double[] metricValues)
        {
            var metricsByControl = card.measures.Zip(metricValues, (measure, value) => (measure, value))
                .ToLookup(entry => entry.measure.control);

            // card.measures is in order of importance.
            var controlNames = card.controls.Select(candidate => candidate.name);
            foreach (var name in metricsByControl.Select(group => group.Key).Union(controlNames))
            {
                if (card.controls.FirstOrDefault(candidate => candidate.name == name) is Card.Control control)
                    EditorGUILayout.LabelField(name, control.free ? $"{control.kind}, left free" : control.kind);
                EditorGUI.indentLevel++;
                foreach (var (measure, value) in metricsByControl[name])
                    EditorGUILayout.LabelField(measure.title, $"{value:0.###}");
                EditorGUI.indentLevel--;
            }
        }
    }
}

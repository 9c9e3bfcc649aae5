using System;
using System.Linq;
using UnityEditor;
using UnityEngine;

namespace AbcRl.Editing
{
    /// <summary>The inspector's sigmoid, the card's metrics, and live costs against a human band.</summary>
    static class StatisticsSection
    {
        const int CurveSegmentCount = 64;

        static readonly Color BackgroundColor = new Color(0.5f, 0.5f, 0.5f, 0.15f);
        static readonly Color CurveColor = new Color(0.25f, 0.55f, 0.95f);
        static readonly Color HumanBandColor = new Color(0.3f, 0.75f, 0.4f, 0.55f);
        static readonly Color MarkerColor = new Color(0.95f, 0.55f, 0.1f);

        public static void Draw(HumanLike agent)
        {
            var (card, isPlaying) = (agent.Brain.Card, Application.IsPlaying(agent));
            var (persona, fixedPoint) = (PersonaSection.GetDisplayedPersona(agent), card?.SettledAt(agent.Tuning));
            var V_avg = isPlaying ? agent.V_avg : card?.GetExpectedV_avg(fixedPoint.Value.dial, persona) ?? agent.V_th;
            var lambda = agent.Tuning.Lambda(V_avg);

            EditorGUILayout.Space();
            DrawSigmoid(agent.Tuning, new SliderRanges(card, V_avg), V_avg);
            var dial = card != null && card.has_dial ? $", dial {card.DialAt(lambda):0.00}" : "";
            EditorGUILayout.LabelField(isPlaying ? "Now" : "Expected", $"V_avg {V_avg:G4}, Λ {lambda:G3}{dial}");

            var measured = isPlaying ? card?.MeasuredAt(agent.Dial, persona) : fixedPoint;
            if (measured.HasValue) DrawTrainingMetrics(card, measured.Value);
            if (!agent.EffectiveTurning.turn.IsSet) return;
            if (isPlaying)
                DrawCosts(agent, $"Last {agent.Sensor.Statistics.Shaking.Count} decisions.", agent.Shaking,
                    agent.SpinsPerDecision);
            else if (measured is Card.DialPoint point && card.human_like.turn.IsSet)
                DrawCosts(agent, "As measured in training.", point.shaking, point.spinning);
        }

        static void DrawTrainingMetrics(Card card, Card.DialPoint point)
        {
            var individualScore = point.own_score != point.score
                ? $" ({point.own_score:G4} without group rewards)"
                : "";
            var shaking = card.human_like.turn.IsSet ? $", shaking {point.shaking:0.000}" : "";
            var label = card.HasSkill ? "Measured at Skill 1" : "Measured in Training";
            EditorGUILayout.LabelField(label, $"score {point.score:G4}{individualScore}{shaking}");
            ControlMetricsSection.Draw(card, point.figures);
        }

        static void DrawSigmoid(Tuning tuning, SliderRanges ranges, double V_avg)
        {
            var area = EditorGUILayout.GetControlRect(false, 90);
            if (Event.current.type != EventType.Repaint) return;

            var min = Math.Min(ranges.MinScore, Math.Min(V_avg, tuning.V_th));
            var max = Math.Max(ranges.MaxScore, Math.Max(V_avg, tuning.V_th));
            var maxLambda = Math.Max(ranges.MaxW, tuning.W);
            Vector3 GetCurvePoint(double score) => new Vector3(
                area.x + area.width * (float)((score - min) / (max - min)),
                area.yMax - area.height * (float)(tuning.Lambda(score) / maxLambda));

            EditorGUI.DrawRect(area, BackgroundColor);
            var previousColor = Handles.color;
            Handles.color = CurveColor;
            Handles.DrawAAPolyLine(3, Enumerable.Range(0, CurveSegmentCount + 1)
                .Select(step => GetCurvePoint(min + (max - min) * step / CurveSegmentCount)).ToArray());
            Handles.color = previousColor;

            var marker = GetCurvePoint(V_avg);
            EditorGUI.DrawRect(new Rect(marker.x, area.y, 1, area.height), MarkerColor);
            EditorGUI.DrawRect(new Rect(marker.x - 3, marker.y - 3, 7, 7), MarkerColor);
            GUI.Label(new Rect(area.x, area.y, 120, 16), $"Λ = {maxLambda:G3}", EditorStyles.miniLabel);
            GUI.Label(new Rect(area.x, area.yMax - 16, 120, 16), $"V_avg = {min:G3}", EditorStyles.miniLabel);
            GUI.Label(new Rect(area.xMax - 48, area.yMax - 16, 48, 16), $"{max:G3}", EditorStyles.miniLabel);
        }

        static void DrawCosts(HumanLike agent, string caption, double shaking, double spins)
        {
            var rate = agent.DecisionsPerSecond;
            var humanBand = HumanBand.Create(agent.Brain.Card, agent.EffectiveTurning, rate);
            DrawGauge("Shaking", shaking, humanBand.Shaking, 1);
            var (spinLabel, spinScale) = rate > 0 ? ("Spins a Minute", 60 * rate) : ("Spins in 1,000", 1000);
            DrawGauge(spinLabel, spins, humanBand.Spinning, spinScale);
            EditorGUILayout.LabelField(
                $"{caption} Green is the mean ± SD of: {humanBand.Source}", EditorStyles.wordWrappedMiniLabel);
        }

        static void DrawGauge(string label, double value, Card.Band band, double scale)
        {
            var bar = EditorGUI.PrefixLabel(EditorGUILayout.GetControlRect(), new GUIContent(label));
            var (low, high) = (Math.Max(band.mean - band.sd, 0), band.mean + band.sd);
            var axisMax = Math.Max(Math.Max(6 * high, 1.05 * value), double.Epsilon);
            float GetX(double amount) => bar.x + bar.width * (float)(amount / axisMax);

            EditorGUI.DrawRect(bar, BackgroundColor);
            EditorGUI.DrawRect(new Rect(GetX(low), bar.y, GetX(high) - GetX(low), bar.height), HumanBandColor);
            EditorGUI.DrawRect(new Rect(GetX(value) - 1, bar.y, 2, bar.height), MarkerColor);
            GUI.Label(bar, $"{value * scale:0.000} (people {low * scale:0.000} to {high * scale:0.000})",
                EditorStyles.centeredGreyMiniLabel);
        }
    }
}

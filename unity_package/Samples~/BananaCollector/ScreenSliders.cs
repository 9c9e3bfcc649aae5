using UnityEngine;

namespace AbcRl.Samples.Banana
{
    /// <summary>On-screen sliders for how human and how strong some bots are, as a game's menu might have.</summary>
    static class ScreenSliders
    {
        const float RowHeight = 22, TrackWidth = 160;

        public static void Draw(float x, float y, HumanLike[] bots)
        {
            var firstBot = bots[0];
            if (!(firstBot.Brain.Card is Card card) || !card.has_dial) return;

            // At V_avg = V_th the weight is W / 2, so a maximum of 2 · lambda_max reaches dial 1.
            var weightLabel = $"W: {firstBot.W:G2}, dial {firstBot.Dial:0.00}";
            if (DrawSlider(x, y, weightLabel, firstBot.W, 2 * (float)card.lambda_max, out var W))
                foreach (var bot in bots) bot.W = W;
            if (!card.HasSkill) return;

            var label = $"Skill: {firstBot.Skill:0.00}, reacts in {firstBot.ReactionMs:0} ms, " +
                        $"expected score {firstBot.TargetScore:0.0}";
            if (DrawSlider(x, y + RowHeight, label, firstBot.Skill, 1, out var skill))
                foreach (var bot in bots) bot.Skill = skill;
        }

        static bool DrawSlider(float x, float y, string label, float value, float max, out float newValue)
        {
            GUI.Label(new Rect(x + TrackWidth + 10, y, Screen.width - x - TrackWidth - 20, RowHeight), label);
            newValue = GUI.HorizontalSlider(new Rect(x, y + 5, TrackWidth, RowHeight - 5), value, 0, max);
            return newValue != value;
        }
    }
}

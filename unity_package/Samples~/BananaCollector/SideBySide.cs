using System.Linq;
using Unity.MLAgents;
using UnityEngine;

namespace AbcRl.Samples.Banana
{
    /// <summary>The layout that both scenes use: two fields, at index 0 on the left and 1 on the right.</summary>
    static class SideBySide
    {
        public static readonly Color BotColor = new Color(0.96f, 0.95f, 0.92f);

        const float Offset = (float)Arena.HalfWidth + 3;

        public static BananaField AddField(Transform parent, int index, string title, Brain brain, int seed)
        {
            Time.fixedDeltaTime = (float)Entity.StepSeconds;
            var field = new GameObject(title).AddComponent<BananaField>();
            field.transform.SetParent(parent, false);
            field.transform.localPosition = new Vector3(index == 0 ? -Offset : Offset, 0, 0);
            field.Build(new Arena(seed, 0), brain, BotColor);
            return field;
        }

        public static void FitCamera()
        {
            if (Camera.main != null)
                Camera.main.orthographicSize = Mathf.Max(1.5f * Offset, 2.05f * Offset / Camera.main.aspect);
        }

        /// <summary>The screen rectangle of a row of controls above a field.</summary>
        public static Rect GetRow(int index, float y, float height) =>
            new Rect(index * Screen.width / 2f + 10, y, Screen.width / 2f - 20, height);

        public static float GetScore(Component bot) => bot.GetComponent<Agent>().GetCumulativeReward();

        public static void DrawSummary(int index, string title, HumanLike[] bots) => GUI.Label(
            GetRow(index, 10, 44),
            $"{title}\nscore {bots.Average(GetScore):0.0}   shaking {bots.Average(bot => bot.Shaking):0.000}   " +
            $"spins a minute {bots.Average(bot => 60 * bot.DecisionsPerSecond * bot.SpinsPerDecision):0.0}");
    }
}

using System;

namespace AbcRl
{
    /// <summary>Reference statistics of human shaking and spinning, with a description of their source.</summary>
    sealed class HumanBand
    {
        const double FreedoomRate = 12.5;

        public Card.Band Shaking;

        /// <summary>Per decision.</summary>
        public Card.Band Spinning;

        public string Source;

        /// <summary>The statistics of the card's profile, or else those of Freedoom's contributors.</summary>
        public static HumanBand Create(Card card, Turning turning, double decisionsPerSecond)
        {
            var features = card?.profile.features;
            if (features != null && features.shaking.sd >= 0 && features.spinning.sd >= 0)
                return new HumanBand
                {
                    Shaking = features.shaking, Spinning = features.spinning, Source = card.profile.source,
                };

            var decisionsPerMinute = 60 * (decisionsPerSecond > 0 ? decisionsPerSecond : FreedoomRate);
            var hasDeadZone = turning.DeadZone > 0;
            return new HumanBand
            {
                Shaking = hasDeadZone ? CreateBand(0.015, 0.008) : CreateBand(0.040, 0.015),
                Spinning = CreateBand(0.15 / decisionsPerMinute, 0.28 / decisionsPerMinute),
                Source = "26 tracks (57 minutes) played by Freedoom's contributors, at 12.5 decisions a second " +
                         $"with a window of 8{(hasDeadZone ? " and a dead zone of 3°" : "")}. They are a few players " +
                         "in another game, probably with a mouse: a guide to what is plausible, not a target." +
                         GetRateCaveat(turning, decisionsPerSecond),
            };
        }

        static string GetRateCaveat(Turning turning, double decisionsPerSecond)
        {
            if (turning.Window == 8 && Math.Abs(decisionsPerSecond - FreedoomRate) < 0.5) return "";
            return " This agent has another rate or window, so its shaking does not compare directly: with no " +
                   "dead zone, the same play gives 0.134 at 5 decisions a second, 0.056 at 10 and 0.006 at 35.";
        }

        static Card.Band CreateBand(double mean, double sd) => new Card.Band { mean = mean, sd = sd };
    }
}

using System;
using System.Linq;

namespace AbcRl
{
    /// <summary>The range of each slider within which it affects the dial.</summary>
    readonly struct SliderRanges
    {
        public readonly float MaxW, MinH, MaxH, MinScore, MaxScore;

        /// <summary>Centers the ranges on the card's measured scores, or on V_avg if card is null.</summary>
        public SliderRanges(Card card, double V_avg)
        {
            var scores = card?.dial.Select(point => point.own_score).Append(card.own_score).ToArray() ??
                         new[] { V_avg };
            var center = (scores.Min() + scores.Max()) / 2;
            var halfWidth = Math.Max(scores.Max() - scores.Min(), Math.Abs(center) / 2);
            if (halfWidth == 0) halfWidth = 10;
            var hasTrainedWeight = card != null && card.W > 0;
            if (hasTrainedWeight) halfWidth = Math.Max(halfWidth, Math.Abs(card.V_th - center));

            // At V_avg = V_th the weight is W / 2, and dial 1 must be reachable there.
            MaxW = hasTrainedWeight || card?.has_dial == true ? 2 * (float)Math.Max(card.lambda_max, card.W) : 1;
            MinH = (float)Math.Min(halfWidth / 100, hasTrainedWeight ? card.h : double.MaxValue);
            MaxH = (float)Math.Max(halfWidth / 2, hasTrainedWeight ? card.h : 0);
            MinScore = (float)(center - halfWidth);
            MaxScore = (float)(center + halfWidth);
        }
    }
}

using System;
using System.Linq;

namespace AbcRl
{
    // The members of Card that concern the dial.
    public sealed partial class Card
    {
        /// <summary>The Tuning that the brain was trained with.</summary>
        public Tuning Tuning => new Tuning
        {
            W = W,
            h = h,
            V_th = V_th,
            source = score_window > 0 ? ScoreSource.Window : ScoreSource.Episodes,
            episodes = episodes,
            scoreWindow = score_window > 0 ? score_window : Tuning.Default.scoreWindow,
        }.Clamped();

        /// <summary>The dial for a weight Λ: √(Λ / Λ_max), clamped to [0, 1].</summary>
        public double DialAt(double lambda) =>
            has_dial ? Math.Sqrt(Math.Min(Math.Max(lambda / lambda_max, 0), 1)) : 0;

        /// <summary>
        /// The metrics measured in training, interpolated at the dial <paramref name="position"/>. Without
        /// has_dial, they are constant. They are over all personas unless <paramref name="persona"/> names one.
        /// </summary>
        public DialPoint MeasuredAt(double position, string persona = null)
        {
            var entry = SelectPersona(persona);
            var points = entry?.dial ?? dial;
            if (!has_dial || points.Length == 0)
                return new DialPoint
                {
                    dial = position, score = entry?.score ?? score, own_score = entry?.own_score ?? own_score,
                    shaking = shaking, spinning = spinning, figures = entry?.figures ?? figures,
                };
            var interpolation = Interpolation<DialPoint>.Find(points, point => point.dial, position);
            return new DialPoint
            {
                dial = position,
                score = interpolation.Interpolate(point => point.score),
                own_score = interpolation.Interpolate(point => point.own_score),
                shaking = interpolation.Interpolate(point => point.shaking),
                spinning = interpolation.Interpolate(point => point.spinning),
                figures = Enumerable.Range(0, points.Min(point => point.figures?.Length ?? 0))
                    .Select(index => interpolation.Interpolate(point => point.figures[index])).ToArray(),
            };
        }

        /// <summary>
        /// The metrics at the fixed point: the dial whose measured score gives that same dial under
        /// <paramref name="tuning"/>. Found by bisection.
        /// </summary>
        public DialPoint SettledAt(Tuning tuning)
        {
            double low = 0, high = 1;
            while (high - low > 1e-6)
            {
                var middle = (low + high) / 2;
                if (DialAt(tuning.Lambda(GetExpectedV_avg(middle, tuning.persona))) > middle) low = middle;
                else high = middle;
            }
            return MeasuredAt(low, tuning.persona);
        }

        /// <summary>The V_avg of an agent that scores as measured at the dial <paramref name="position"/>.</summary>
        internal double GetExpectedV_avg(double position, string persona) =>
            NormalizeScore(MeasuredAt(position, persona).own_score, 1, SelectPersona(persona), withGroupRewards: false);
    }
}

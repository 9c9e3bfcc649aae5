using System;

namespace AbcRl
{
    // The members of Card that concern skill.
    public sealed partial class Card
    {
        const double DefaultDecisionsPerSecond = 10;

        /// <summary>Whether the brain reads the skill from the component's sensors.</summary>
        public bool HasSkill => skills.Length > 0 && has_dial && Array.IndexOf(sensors, SensorNames.Setting) >= 0;

        /// <summary>The initial V_avg: the expected own_score at skill 1.</summary>
        internal double InitialV_avg => HasSkill ? LocateSkill(1).Interpolate(point => point.own_score) : own_score;

        /// <summary>
        /// The score measured in training, interpolated at a skill. It is over all personas unless
        /// <paramref name="persona"/> names one.
        /// </summary>
        public double ScoreAt(double skill, string persona = null) => HasSkill
            ? LocateSkill(skill).Interpolate(GetScoreColumn(persona))
            : SelectPersona(persona)?.score ?? score;

        /// <summary>
        /// The skill whose expected score is target, clamped to the measured range. Requires HasSkill.
        /// </summary>
        internal double GetSkillForScore(double target, string persona) =>
            Interpolation<SkillPoint>.Find(skills, GetScoreColumn(persona), target).Interpolate(point => point.skill);

        /// <summary>
        /// The observation delay in milliseconds. It is a whole number of decisions, so it scales with the
        /// decision period. A <paramref name="decisionsPerSecond"/> of 0 selects the rate used in training.
        /// </summary>
        public double ReactionMsAt(double skill, double decisionsPerSecond = 0)
        {
            var range = human_like.skill.reaction_ms;
            if (range.Length != 2) return 0;
            var rate = human_like.decisions_per_second > 0
                ? human_like.decisions_per_second
                : DefaultDecisionsPerSecond;
            var requestedMs = range[1] + skill * (range[0] - range[1]);
            var delayDecisions = Math.Max((int)Math.Ceiling(requestedMs * rate / 1000 - 0.001), 0);
            return 1000 * delayDecisions / (decisionsPerSecond > 0 ? decisionsPerSecond : rate);
        }

        /// <summary>
        /// Maps a score obtained at <paramref name="skill"/> as <paramref name="persona"/>, which may be null, to
        /// the own_score with the same z-score at skill 1 over all personas. Without this, V_avg would stay below
        /// V_th for a low skill or a low-scoring persona, and the dial would stay near 0.
        /// </summary>
        internal double NormalizeScore(double episodeScore, double skill, PersonaEntry persona, bool withGroupRewards)
        {
            double expectedScore = score, expectedOwnScore = own_score, scale = GetPersonaScale(persona);
            if (HasSkill)
            {
                var atSkill = LocateSkill(skill);
                expectedScore = atSkill.Interpolate(point => point.score);
                expectedOwnScore = atSkill.Interpolate(point => point.own_score);
                var std = atSkill.Interpolate(point => point.spread);
                var fullSkillStd = LocateSkill(1).Interpolate(point => point.spread);
                if (std > 0 && fullSkillStd > 0) scale *= fullSkillStd / std;
            }
            var expected = (withGroupRewards ? expectedScore : expectedOwnScore) +
                           GetPersonaShift(persona, expectedOwnScore, withGroupRewards);
            return InitialV_avg + (episodeScore - expected) * scale;
        }

        Func<SkillPoint, double> GetScoreColumn(string personaName)
        {
            var persona = SelectPersona(personaName);
            return point => point.score + GetPersonaShift(persona, point.own_score, withGroupRewards: true);
        }

        Interpolation<SkillPoint> LocateSkill(double skill) =>
            Interpolation<SkillPoint>.Find(skills, point => point.skill, skill);
    }
}

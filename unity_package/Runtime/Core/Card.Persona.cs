using System;
using System.Linq;

namespace AbcRl
{
    // The members of Card that concern personas. A persona's number counts from 1, and 0 means none.
    public sealed partial class Card
    {
        /// <summary>The personas' names. It is empty for a brain that was trained without recordings.</summary>
        public string[] Personas => personas.Select(persona => persona.name).ToArray();

        /// <summary>Whether the brain has several personas, and reads the choice from the component.</summary>
        public bool HasPersonas => personas.Length > 1 && has_dial && Array.IndexOf(sensors, SensorNames.Persona) >= 0;

        /// <summary>
        /// The number of the persona called <paramref name="name"/>, or 0. Without an exact match, case,
        /// surrounding whitespace and Unicode normalization are ignored.
        /// </summary>
        internal int FindPersonaNumber(string name)
        {
            if (string.IsNullOrWhiteSpace(name)) return 0;
            var index = Array.IndexOf(Personas, name);
            return 1 + (index >= 0 ? index : Array.FindIndex(Personas, candidate => string.Equals(
                candidate.Trim().Normalize(), name.Trim().Normalize(), StringComparison.OrdinalIgnoreCase)));
        }

        /// <summary>The entry that <paramref name="name"/> selects, or null. Always null without HasPersonas.</summary>
        internal PersonaEntry SelectPersona(string name) =>
            HasPersonas && FindPersonaNumber(name) is int number && number > 0 ? personas[number - 1] : null;

        /// <summary>
        /// The V_th and h of <paramref name="tuning"/> on the scale of a persona's own_score at skill 1. This is
        /// the inverse of NormalizeScore.
        /// </summary>
        internal (double V_th, double h) ConvertToPersonaScale(in Tuning tuning, PersonaEntry persona)
        {
            var scale = GetPersonaScale(persona);
            var expected = InitialV_avg + GetPersonaShift(persona, InitialV_avg, withGroupRewards: false);
            return (expected + (tuning.V_th - InitialV_avg) / scale, tuning.h / scale);
        }

        /// <summary>
        /// A persona's score minus the mean of all personas' scores, or 0 for null. At a lower skill it shrinks
        /// in proportion to <paramref name="ownScoreAtSkill"/>.
        /// </summary>
        double GetPersonaShift(PersonaEntry persona, double ownScoreAtSkill, bool withGroupRewards)
        {
            if (persona == null) return 0;
            double differenceSum = 0; // LINQ would allocate in a decision
            foreach (var other in personas)
                differenceSum += withGroupRewards ? persona.score - other.score : persona.own_score - other.own_score;
            var share = InitialV_avg > 0 ? Math.Min(Math.Max(ownScoreAtSkill / InitialV_avg, 0), 1) : 1;
            return share * differenceSum / personas.Length;
        }

        /// <summary>The root mean square of all spreads over a persona's spread, or 1 if any is unknown.</summary>
        double GetPersonaScale(PersonaEntry persona)
        {
            if (persona == null) return 1;
            double varianceSum = 0;
            foreach (var other in personas)
            {
                if (other.spread <= 0) return 1;
                varianceSum += other.spread * other.spread;
            }
            return Math.Sqrt(varianceSum / personas.Length) / persona.spread;
        }
    }
}

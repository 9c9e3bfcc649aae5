using System;

namespace AbcRl
{
    /// <summary>The source of the scores that V_avg averages.</summary>
    public enum ScoreSource
    {
        /// <summary>The reward of an episode.</summary>
        Episodes,

        /// <summary>The reward over a fixed number of decisions, for games with no episodes.</summary>
        Window,

        /// <summary>The value that the game passes to ReportScore.</summary>
        Game,

        /// <summary>No score is used: Λ is W.</summary>
        Fixed,
    }

    /// <summary>The parameters of the adaptive weight Λ, its score source, the skill and the persona.</summary>
    [Serializable]
    public struct Tuning
    {
        public const int MaxEpisodes = 100_000;
        public const float SmallestH = 1e-6f;

        /// <summary>The maximum of the weight Λ, in the game's reward units.</summary>
        public float W;

        /// <summary>How gradually the weight rises with the score.</summary>
        public float h;

        /// <summary>The score at which the weight is half of W.</summary>
        public float V_th;

        public ScoreSource source;

        /// <summary>V_avg is the mean of this many scores.</summary>
        public int episodes;

        /// <summary>Decisions in one score, where the source is Window.</summary>
        public int scoreWindow;

        /// <summary>1 - Skill. The complement is serialized, so that data without the field has skill 1.</summary>
        public double handicap;

        /// <summary>From 0, the weakest, to 1, the strongest.</summary>
        public float Skill { get => (float)(1 - handicap); set => handicap = 1.0 - value; }

        /// <summary>A persona's name. Unity serializes null as "", and both draw one for each episode.</summary>
        public string persona;

        public static Tuning Default => new Tuning { W = 0.1f, h = 1, episodes = 10, scoreWindow = 500, persona = "" };

        /// <summary>Equation 16 of the ABC-RL paper: Λ = W · sigmoid((V_avg - V_th) / h).</summary>
        public double Lambda(double V_avg) =>
            source == ScoreSource.Fixed ? W : W / (1 + Math.Exp((V_th - V_avg) / h));

        /// <summary>A copy with every field clamped to its valid range.</summary>
        public Tuning Clamped() => new Tuning
        {
            W = Clamp(W, 0),
            h = Clamp(h, SmallestH),
            V_th = Clamp(V_th, float.MinValue),
            handicap = handicap > 0 ? Math.Min(handicap, 1) : 0,
            persona = persona ?? "",
            source = source,
            episodes = Math.Min(Math.Max(episodes, 1), MaxEpisodes),
            scoreWindow = Math.Max(scoreWindow, 1),
        };

        static float Clamp(float value, float min) =>
            Math.Min(Math.Max(float.IsNaN(value) ? 0 : value, min), float.MaxValue);
    }
}

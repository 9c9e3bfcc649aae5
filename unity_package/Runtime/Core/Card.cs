using System;

namespace AbcRl
{
    /// <summary>
    /// A brain's metadata. Field names are the JSON keys; costs are per decision.
    /// </summary>
    [Serializable]
    public sealed partial class Card
    {
        /// <summary>The key of the JSON in a model's ONNX metadata.</summary>
        public const string Key = "abcrl";

        /// <summary>The newest format that this package reads.</summary>
        public const int Format = 3;

        public int format;
        public string behavior = "";
        public long steps;
        public Training human_like = new Training();
        public Profile profile = new Profile();

        public float W, h = 1, V_th;
        public double alpha = 1, lambda_max = 1;
        public int episodes = 10, score_window;

        /// <summary>The conditioning that the brain uses wherever it has no input for the component's.</summary>
        public Setting setting = new Setting();

        public double score, shaking, spinning;

        /// <summary>
        /// The score excluding group rewards, which the component cannot read. V_th is on this scale.
        /// </summary>
        public double own_score;

        public Control[] controls = Array.Empty<Control>();
        public Measure[] measures = Array.Empty<Measure>();

        /// <summary>The metric values, in the order of measures.</summary>
        public double[] figures = Array.Empty<double>();

        /// <summary>Whether the brain reads the dial from the component's sensors.</summary>
        public bool has_dial;

        /// <summary>The component's sensors that the brain has inputs for.</summary>
        public string[] sensors = Array.Empty<string>();

        /// <summary>The metrics measured at skill 1, in ascending order of dial.</summary>
        public DialPoint[] dial = Array.Empty<DialPoint>();

        /// <summary>The scores measured at setting.dial, in ascending order of skill.</summary>
        public SkillPoint[] skills = Array.Empty<SkillPoint>();

        /// <summary>
        /// One entry for each persona, in order of name. The metrics above are over all of them,
        /// unless setting.persona names one.
        /// </summary>
        public PersonaEntry[] personas = Array.Empty<PersonaEntry>();

        /// <summary>Sets the fields that format 1 lacks.</summary>
        internal Card UpgradeFormat()
        {
            if (format > 1) return this;
            sensors = has_dial ? new[] { SensorNames.Dial } : Array.Empty<string>();
            own_score = score;
            for (var index = 0; index < dial.Length; index++) dial[index].own_score = dial[index].score;
            return this;
        }

        /// <summary>The human_like block of the brain's config.</summary>
        [Serializable]
        public sealed class Training : Turning
        {
            public SkillRanges skill = new SkillRanges();
        }

        [Serializable]
        public sealed class SkillRanges
        {
            /// <summary>The reaction time at skill 1 and at skill 0.</summary>
            public double[] reaction_ms = Array.Empty<double>();
        }

        [Serializable]
        public sealed class Setting
        {
            /// <summary>The card's top-level metrics were measured at these.</summary>
            public double dial, skill = 1;

            /// <summary>A persona's name. If it is empty, the brain draws one for each episode.</summary>
            public string persona = "";
        }

        /// <summary>A discrete branch, an axis or a stick. A free control is not penalized.</summary>
        [Serializable]
        public sealed class Control
        {
            public string name = "", kind = "";
            public bool free;
        }

        /// <summary>A metric of one control. The title includes its unit.</summary>
        [Serializable]
        public sealed class Measure
        {
            public string name = "", title = "", control = "";
        }

        [Serializable]
        public struct DialPoint
        {
            public double dial, score, own_score, shaking, spinning;
            public double[] figures;
        }

        [Serializable]
        public struct SkillPoint
        {
            public double skill, score, own_score;

            /// <summary>The standard deviation of own_score across episodes.</summary>
            public double spread;
        }

        [Serializable]
        public sealed class PersonaEntry
        {
            public string name = "";

            /// <summary>The duration of its recordings.</summary>
            public double minutes;

            /// <summary>The mean score in its recordings. It is valid only if has_human_score is true.</summary>
            public double human_score;
            public bool has_human_score;

            /// <summary>The brain's metrics as this persona, at setting.dial.</summary>
            public double score, own_score;
            public double[] figures = Array.Empty<double>();

            /// <summary>The standard deviation of own_score across episodes, or 0 if it was not measured.</summary>
            public double spread;

            /// <summary>The brain's metrics as this persona, in ascending order of dial.</summary>
            public DialPoint[] dial = Array.Empty<DialPoint>();
        }

        /// <summary>The human statistics that constrained training, if any.</summary>
        [Serializable]
        public sealed class Profile
        {
            public string source = "";
            public Features features = new Features();
        }

        [Serializable]
        public sealed class Features
        {
            public Band shaking = new Band(), spinning = new Band();
        }

        /// <summary>A mean and its standard deviation, which is negative if the feature was not measured.</summary>
        [Serializable]
        public sealed class Band
        {
            public double mean, sd = -1;
        }
    }
}

using System;
using System.Linq;
using Unity.MLAgents;
using Unity.MLAgents.Policies;
using Unity.MLAgents.Sensors;
using UnityEngine;

namespace AbcRl
{
    /// <summary>Add this to an Agent's GameObject to control its dial, skill and persona at run time.</summary>
    [AddComponentMenu("ML Agents/Human Like")]
    [DisallowMultipleComponent]
    [RequireComponent(typeof(Agent))]
    public sealed class HumanLike : SensorComponent
    {
        [SerializeField] Brain _brain;
        [SerializeField] Tuning _tuning = Tuning.Default;
        [SerializeField] Turning _turning = new Turning();
        [SerializeField] string[] _costs = Array.Empty<string>();

        [NonSerialized] DialSensor _sensor;
        [NonSerialized] CostSensor _costSensor;
        [NonSerialized] int _sessionId;

        /// <summary>The maximum of the weight Λ. Like all settings, it takes effect at the next decision.</summary>
        public float W { get => _tuning.W; set { _tuning.W = value; OnValidate(); } }

        /// <summary>How gradually the weight rises with the score.</summary>
        public float h { get => _tuning.h; set { _tuning.h = value; OnValidate(); } }

        /// <summary>The score at which the weight is half of W.</summary>
        public float V_th { get => _tuning.V_th; set { _tuning.V_th = value; OnValidate(); } }

        public ScoreSource Source { get => _tuning.source; set => _tuning.source = value; }

        /// <summary>From 0, the weakest, to 1. A brain that was trained without skill ignores it.</summary>
        public float Skill { get => _tuning.Skill; set { _tuning.Skill = value; OnValidate(); } }

        /// <summary>
        /// One of Brain.Card.Personas. Null draws one for each episode. So does a name that the brain lacks, which
        /// logs a warning and is kept for a later brain.
        /// </summary>
        public string Persona
        {
            get => string.IsNullOrWhiteSpace(_tuning.persona) ? null : _tuning.persona;
            set => _tuning.persona = value ?? "";
        }

        /// <summary>All of the above at once, such as from a preset.</summary>
        public Tuning Tuning { get => _tuning; set => _tuning = value.Clamped(); }

        /// <summary>
        /// The score that the card expects at this Skill and Persona. Setting it sets Skill, to 0 or 1 for a
        /// score beyond the brain's range.
        /// </summary>
        /// <exception cref="InvalidOperationException">The brain does not obey Skill.</exception>
        public float TargetScore
        {
            get => (float)(_brain.Card?.ScoreAt(Skill, Persona) ?? 0);
            set => Skill = _brain.Card is Card card && card.HasSkill
                ? (float)card.GetSkillForScore(RequireFinite(value, "A score"), Persona)
                : throw new InvalidOperationException(
                    $"The brain of {name} does not obey Skill. Train with skill: true, and export with --sliders.");
        }

        /// <summary>The observation delay in milliseconds. 0 if it was trained without skill.</summary>
        public float ReactionMs => (float)(_brain.Card?.ReactionMsAt(EffectiveSkill, DecisionsPerSecond) ?? 0);

        /// <summary>The names that ReportCost takes. A change takes effect when the agent is next enabled.</summary>
        public string[] Costs
        {
            get => SensorNames.GetValidCostNames(_costs);
            set => _costs = SensorNames.FindCostNameError(value) is string error
                ? throw new ArgumentException(error)
                : value.ToArray();
        }

        /// <summary>How turns are measured. A dial brain keeps the settings that it was trained with.</summary>
        public Turning Turning => _turning;

        /// <summary>
        /// Setting a new brain swaps it in mid-episode, and takes W, h, V_th and the turn mapping from
        /// its card. Skill and Persona stay.
        /// </summary>
        /// <exception cref="ArgumentException">It is incompatible with the agent. The old brain is kept.</exception>
        public Brain Brain
        {
            get => _brain;
            set
            {
                if (ProblemWith(value) is string error) throw new ArgumentException(error);
                // Agent.SetModel would zero the episode's reward.
                if (Behavior.Model != value.Model) Behavior.Model = value.Model;
                ApplyBrain(value);
            }
        }

        /// <summary>The persona of the latest decision, whether named or drawn. Null without HasPersonas.</summary>
        public string CurrentPersona => Sensor.Persona.Current?.name;

        /// <summary>The mean of the latest scores, normalized for skill and persona. Initially the card's.</summary>
        public float V_avg => (float)Sensor.V_avg;

        /// <summary>The weight Λ that the sliders give at this V_avg.</summary>
        public float Lambda => (float)_tuning.Lambda(Sensor.V_avg);

        /// <summary>The dial input derived from Λ, from 0 to 1. It is 0 unless the brain has a dial.</summary>
        public float Dial => (float)(_brain.Card?.DialAt(_tuning.Lambda(Sensor.V_avg)) ?? 0);

        /// <summary>The mean over the last 1,000 decisions.</summary>
        public float Shaking => (float)Sensor.Statistics.Shaking.GetMean();

        /// <summary>The mean over the last 1,000 decisions.</summary>
        public float SpinsPerDecision => (float)Sensor.Statistics.Spins.GetMean();

        /// <summary>From the Decision Requester, or else as set under Turning. 0 where it is not known.</summary>
        public float DecisionsPerSecond => TryGetComponent<DecisionRequester>(out var requester)
            ? 1 / (requester.DecisionPeriod * Time.fixedDeltaTime)
            : (float)_turning.decisions_per_second;

        /// <summary>Reports a score computed by the game. It is ignored unless Source is Game.</summary>
        public void ReportScore(float score)
        {
            RequireFinite(score, "A score");
            if (Source == ScoreSource.Game) Sensor.AddScore(score);
        }

        /// <summary>
        /// Adds <paramref name="amount"/> to a cost of the latest decision, such as hitting a wall. Training
        /// constrains it to its limit under the config's costs. It is not an input of the brain.
        /// </summary>
        /// <exception cref="ArgumentException">The name is not among Costs.</exception>
        public void ReportCost(string name, float amount) => CostSensor.Report(name, RequireFinite(amount, "A cost"));

        /// <summary>
        /// An error message if the brain is incompatible, or null. An uninitialized agent is not checked.
        /// </summary>
        public string ProblemWith(Brain brain) => BrainValidator.FindError(brain, Behavior);

        // Behavior Parameters' inspector calls this at every repaint, also in Play mode.
        public override ISensor[] CreateSensors()
        {
            if (AgentReflection.IsCollectedByAncestor(Sensor.Agent)) return Array.Empty<ISensor>();
            if (!CostSensor.Names.SequenceEqual(Costs)) _costSensor = null;
            return CostSensor.Names.Length > 0
                ? new ISensor[] { Sensor, Sensor.Setting, Sensor.Persona, CostSensor }
                : new ISensor[] { Sensor, Sensor.Setting, Sensor.Persona };
        }

        internal DialSensor Sensor => ResetIfNewSession()._sensor ??= new DialSensor(this);

        CostSensor CostSensor => ResetIfNewSession()._costSensor ??= new CostSensor(this, Costs);

        internal string CostNameError => SensorNames.FindCostNameError(_costs);

        internal float EffectiveSkill => _brain.Card is Card card && !card.HasSkill ? (float)card.setting.skill : Skill;

        internal BehaviorParameters Behavior => Sensor.Behavior;

        internal Turning EffectiveTurning =>
            _brain.Card is Card card && card.has_dial && card.human_like.turn.IsSet ? card.human_like : _turning;

        /// <summary>Stores the brain of Behavior Parameters. Only a new model overwrites the settings.</summary>
        internal void ApplyBrain(Brain brain)
        {
            var isNewBrain = brain.Model != _brain.Model || _brain.Card == null;
            _brain = brain;
            if (!isNewBrain || !(brain.Card is Card card)) return;
            if (card.human_like.turn.IsSet) _turning = card.human_like.Copy();
            if (card.W == 0 && !card.has_dial) return;

            // The score source, the skill and the persona depend on the game, so the card does not overwrite them.
            var (source, handicap, persona) = (Source, _tuning.handicap, Persona);
            _tuning = card.Tuning;
            (_tuning.handicap, Persona) = (handicap, persona);
            if (source == ScoreSource.Game || source == ScoreSource.Fixed) Source = source;
        }

        HumanLike ResetIfNewSession()
        {
            if (_sessionId != PlaySession.Id) (_sessionId, _sensor, _costSensor) = (PlaySession.Id, null, null);
            return this;
        }

        static float RequireFinite(float value, string description) => float.IsNaN(value) || float.IsInfinity(value)
            ? throw new ArgumentOutOfRangeException(nameof(value), value, $"{description} must be a finite number.")
            : value;

        void Reset() => ApplyBrain(Brain.Of(Behavior.Model));

        void OnValidate() => _tuning = _tuning.Clamped();
    }
}

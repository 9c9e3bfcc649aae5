using System;
using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using UnityEngine;
#if ABCRL_SENTIS
using Unity.Sentis;
#else
using Unity.InferenceEngine;
#endif

namespace AbcRl
{
    /// <summary>
    /// Observes (dial, last turn, spin progress), and updates Setting and Persona. ML-Agents has no event for
    /// an action, a reward or an episode end, so the sensor callbacks also update the agent's statistics: Update is
    /// called before each decision and at the episode end, and Reset immediately after that final Update.
    /// </summary>
    sealed class DialSensor : BufferedVectorSensor
    {
        public readonly AgentStatistics Statistics = new AgentStatistics();

        /// <summary>
        /// Observes (dial, skill, episode start). A brain zeroes its recurrent state when the flag is 1, since
        /// ML-Agents may retain the state of an episode that ended between two decisions.
        /// </summary>
        public readonly BufferedVectorSensor Setting;

        public readonly PersonaSensor Persona;

        Agent _agent;
        BehaviorParameters _behavior;
        ModelAsset _model;
        ModelSignature _signature;
        bool _isInitialized, _isBrainValidated, _hasDecision;
        int _environmentResetCount;
        float _previousCumulativeReward, _skill;

        public DialSensor(HumanLike owner) : base(owner, SensorNames.Dial, 3) =>
            (Setting, Persona) = (new BufferedVectorSensor(owner, SensorNames.Setting, 3), new PersonaSensor(owner));

        /// <summary>Raised by Update with the previous decision's actions, or null if there was none.</summary>
        public event Action<ActionBuffers?> Updated;

        public Agent Agent => _agent != null ? _agent : _agent = Owner.GetComponent<Agent>();

        public BehaviorParameters Behavior =>
            _behavior != null ? _behavior : _behavior = Owner.GetComponent<BehaviorParameters>();

        public double V_avg => IsTrackingCurrentBrain ? Statistics.Score.V_avg : Owner.Brain.Card?.InitialV_avg ?? 0;

        /// <summary>Whether the running model would concatenate the component's values into the game's input.</summary>
        public bool IsOutputSuppressed =>
            _signature != null && _signature.ConcatenatesVectors && BrainValidator.IsRunningInference(Behavior);

        bool IsTrackingCurrentBrain => _isInitialized && _model == Owner.Brain.Model;

        public void AddScore(double score)
        {
            HandleBrainChange();
            var persona = Persona.Current ?? Owner.Brain.Card?.SelectPersona(Owner.Persona);
            Statistics.Score.AddReportedScore(score, persona, Owner.Tuning);
        }

        public override void Update()
        {
            HandleEnvironmentReset();
            if (_hasDecision)
            {
                var reward = Agent.GetCumulativeReward();
                Statistics.Score.AddReward(
                    (double)reward - _previousCumulativeReward, _skill, Persona.Current, Owner.Tuning);
                _previousCumulativeReward = reward;
            }

            // The stored actions are invalid after a brain change (zeroed) and at an episode start (stale or zeroed).
            HandleBrainChange();
            var hasActions = _hasDecision && _isBrainValidated;
            var actions = Agent.GetStoredActionBuffers();
            if (hasActions)
                Statistics.RecordActions(
                    actions.ContinuousActions.Array, actions.DiscreteActions.Array, Owner.EffectiveTurning);
            if (!_isBrainValidated) ValidateBrain();

            _hasDecision = true;
            UpdateValues(isEpisodeStart: !hasActions);
            Updated?.Invoke(hasActions ? actions : (ActionBuffers?)null);
        }

        public override void Reset()
        {
            Statistics.EndEpisode(Owner.Tuning);
            (_hasDecision, _previousCumulativeReward) = (false, 0);
        }

        void UpdateValues(bool isEpisodeStart)
        {
            var dial = Owner.Dial;
            _skill = Owner.EffectiveSkill;
            (Values[0], Values[1], Values[2]) =
                (dial, (float)Statistics.Turns.LastTurn, (float)Statistics.Turns.SpinProgress);
            (Setting.Values[0], Setting.Values[1], Setting.Values[2]) = (dial, _skill, isEpisodeStart ? 1 : 0);
            Persona.SelectPersona(isEpisodeStart);
        }

        // A reset requested by the trainer neither calls ISensor.Reset nor zeroes the cumulative reward.
        void HandleEnvironmentReset()
        {
            if (_environmentResetCount == Academy.Instance.EpisodeCount) return;
            _environmentResetCount = Academy.Instance.EpisodeCount;
            Statistics.DiscardEpisode();
            _hasDecision = false;
        }

        void HandleBrainChange()
        {
            if (Behavior.Model != Owner.Brain.Model) Owner.ApplyBrain(Brain.Of(Behavior.Model));
            if (IsTrackingCurrentBrain) return;
            (_model, _isInitialized, _isBrainValidated) = (Owner.Brain.Model, true, false);
            Owner.Brain.CacheCard();
            Persona.Clear();
            Statistics.ChangeBrain(Owner.Brain.Card, Owner.Tuning);
        }

        void ValidateBrain()
        {
            _isBrainValidated = true;
            _signature = _model != null ? ModelSignatureCache.GetSignature(_model) : null;
            BrainValidator.WarnOnceIfUnsupported(Owner);
            if (!BrainValidator.IsRunningInference(Behavior)) return;
            if (BrainValidator.FindDeviceError(Behavior) is string deviceError) Debug.LogError(deviceError, Owner);
            if (Owner.ProblemWith(Owner.Brain) is string error) Debug.LogError(error, Owner);
            else if (BrainValidator.IsCardMissing(Owner.Brain, Agent))
                Debug.LogWarning($"{_model.name} reads the dial, but has no card here, so the sliders do nothing. " +
                                 "In the editor, reimport it; in a build, swap through HumanLike.Brain.", Owner);
        }
    }
}

// An agent's life cycle, with the order of calls and the quirks of ML-Agents 4.0.1.
using System;
using System.Collections.Generic;
using System.Linq;
using Unity.InferenceEngine;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using Unity.MLAgents.Sensors;
using UnityEngine;

namespace Unity.MLAgents
{
    public class Academy
    {
        /// <summary>
        /// The policy, for a model or a trainer: maps observations to actions. Null requests a reset.
        /// </summary>
        internal static Func<List<float[][]>, ActionBuffers[]> SelectActions;
        internal readonly List<Agent> Agents = new List<Agent>();
        readonly List<Agent> _decidingAgents = new List<Agent>();

        public static Academy Instance { get; internal set; }
        public static bool IsInitialized => Instance != null;
        public bool IsCommunicatorOn { get; internal set; }
        public int EpisodeCount { get; private set; }
        public int StepCount { get; private set; }
        public int TotalStepCount { get; private set; }
        public event Action<int> AgentPreStep;

        public void EnvironmentStep()
        {
            if (EpisodeCount == 0) ResetAll();
            AgentPreStep?.Invoke(StepCount);
            StepCount++;
            TotalStepCount++;
            _decidingAgents.Clear();
            foreach (var agent in Agents)
                if (agent.PrepareDecision()) _decidingAgents.Add(agent);
            if (_decidingAgents.Count > 0) RequestActions();
            foreach (var agent in Agents) agent.StoreActions();
            foreach (var agent in Agents) agent.ExecuteActions();
        }

        void RequestActions()
        {
            var actions = SelectActions(_decidingAgents.ConvertAll(agent => agent.WriteSensors()));
            for (var i = 0; i < _decidingAgents.Count; i++)
            {
                if (actions != null) _decidingAgents[i].SelectedActions = actions[i];
                else _decidingAgents[i].SelectedActions.Clear();
            }
            if (actions == null) ResetAll();
        }

        // Calls no ISensor.Reset, and keeps the cumulative rewards.
        void ResetAll()
        {
            StepCount = 0;
            EpisodeCount++;
            foreach (var agent in Agents) agent.BeginEpisode();
        }
    }

    [DefaultExecutionOrder(-50)]
    public class Agent : MonoBehaviour
    {
        // The package finds these two, and InitializeSensors, by name.
        internal List<ISensor> sensors;
        List<IActuator> m_ActuatorManager;

        internal ModelAsset LoadedModel;
        internal ActionBuffers SelectedActions;
        internal float[][] TerminalObservations;
        readonly ObservationWriter _writer = new ObservationWriter();
        ActionBuffers _storedActions;
        VectorSensor _vector;
        bool _enabled, _done, _decisionRequested, _actionRequested;
        float _reward;

        BehaviorParameters Behavior => GetComponent<BehaviorParameters>();

        bool UsesHeuristic => Behavior.BehaviorType == BehaviorType.HeuristicOnly ||
                              Behavior.Model == null && !Academy.Instance.IsCommunicatorOn;

        public float GetCumulativeReward() => _reward;
        public void AddReward(float increment) => _reward += increment;
        public ActionBuffers GetStoredActionBuffers() => _storedActions;
        public void RequestDecision() => _decisionRequested = _actionRequested = true;
        public void RequestAction() => _actionRequested = true;
        public void EpisodeInterrupted() => EndEpisode();
        public virtual void OnEpisodeBegin() { }
        public virtual void CollectObservations(VectorSensor sensor) { }
        public virtual void OnActionReceived(ActionBuffers actions) { }
        public virtual void Heuristic(in ActionBuffers actionsOut) { }

        public void EndEpisode()
        {
            FinishEpisode();
            BeginEpisode();
        }

        public void SetModel(string behaviorName, ModelAsset model)
        {
            if (model == Behavior.Model) return;
            FinishEpisode();
            Behavior.Model = model;
        }

        protected virtual void OnEnable()
        {
            (_enabled, _done, sensors) = (true, false, new List<ISensor>());
            m_ActuatorManager =
                new List<IActuator> { new Actuator { ActionSpec = Behavior.BrainParameters.ActionSpec } };
            _storedActions = new ActionBuffers(Behavior.BrainParameters.ActionSpec);
            ReloadPolicy();
            InitializeSensors();
            Academy.Instance.Agents.Add(this);
            if (Academy.Instance.TotalStepCount > 0) OnEpisodeBegin();
        }

        protected virtual void OnDisable()
        {
            Academy.Instance.Agents.Remove(this);
            FinishEpisode();
            _enabled = false;
        }

        internal void InitializeSensors()
        {
            foreach (var component in GetComponentsInChildren<SensorComponent>())
                sensors.AddRange(component.CreateSensors());
            var size = Behavior.BrainParameters.VectorObservationSize;
            if (size > 0) sensors.Add(_vector = new VectorSensor(size));
            sensors.Sort((a, b) => string.Compare(a.GetName(), b.GetName(), StringComparison.InvariantCulture));
        }

        /// <summary>A new policy starts with zeroed actions.</summary>
        internal void ReloadPolicy()
        {
            if (_enabled)
                (LoadedModel, SelectedActions) =
                    (Behavior.Model, new ActionBuffers(Behavior.BrainParameters.ActionSpec));
        }

        /// <summary>Whether a model or the trainer has to decide.</summary>
        internal bool PrepareDecision()
        {
            if (!_decisionRequested) return false;
            _decisionRequested = _done = false;
            UpdateSensors();
            if (!UsesHeuristic) return true;
            foreach (var sensor in sensors) sensor.Write(_writer);
            SelectedActions.Clear();
            Heuristic(SelectedActions);
            return false;
        }

        internal float[][] WriteSensors() =>
            sensors.Select(sensor => _writer.Values.AsEnumerable().Take(sensor.Write(_writer)).ToArray()).ToArray();

        internal void StoreActions()
        {
            SelectedActions.ContinuousActions.Array.CopyTo(_storedActions.ContinuousActions.Array, 0);
            SelectedActions.DiscreteActions.Array.CopyTo(_storedActions.DiscreteActions.Array, 0);
        }

        internal void ExecuteActions()
        {
            if (_actionRequested) OnActionReceived(_storedActions);
            _actionRequested = false;
        }

        internal void BeginEpisode()
        {
            _storedActions.Clear();
            OnEpisodeBegin();
        }

        // The heuristic's last action persists into the next episode; a model's is cleared.
        void FinishEpisode()
        {
            if (_done) return;
            UpdateSensors();
            if (Academy.Instance.IsCommunicatorOn) TerminalObservations = WriteSensors();
            foreach (var sensor in sensors) sensor.Reset();
            if (!UsesHeuristic) SelectedActions.Clear();
            (_done, _reward, _decisionRequested, _actionRequested) = (true, 0, false, false);
        }

        void UpdateSensors()
        {
            foreach (var sensor in sensors) sensor.Update();
            CollectObservations(_vector);
        }

        sealed class Actuator : IActuator
        {
            public ActionSpec ActionSpec { get; set; }
            public string Name => "VectorActuator";
        }
    }
}

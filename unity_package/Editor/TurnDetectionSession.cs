using System;
using System.Linq;
using Unity.MLAgents.Actuators;
using UnityEditor;
using UnityEngine;

namespace AbcRl.Editing
{
    /// <summary>Records an agent's heading in Play mode until its turn action is detected.</summary>
    sealed class TurnDetectionSession
    {
        const int DetectionInterval = 25;

        readonly HumanLike _agent;
        readonly TurnDetector _yawDetector, _rollDetector; // a 2D agent turns about z
        Vector3? _angles;
        Turn _detectedTurn;

        public TurnDetectionSession(HumanLike agent)
        {
            var actions = AgentReflection.GetActionLayout(agent.Sensor.Agent);
            (_agent, _yawDetector, _rollDetector) = (agent, new TurnDetector(actions), new TurnDetector(actions));
            agent.Sensor.Updated += RecordDecision;
        }

        public bool IsRunning { get; private set; } = true;

        public string Status =>
            _detectedTurn != null ? $"Found {_detectedTurn}. After Play mode, press Use Detected Turn to keep it."
            : IsRunning ? $"Watched {DecisionCount} decisions. Let the agent take every action and turn both ways."
            : $"No action explains how this object turned in {DecisionCount} decisions. Enter the mapping above.";

        int DecisionCount => _yawDetector.DecisionCount;

        /// <summary>
        /// The last turn detected for the agent's behavior, or null. SessionState persists after Play mode,
        /// unlike changes to the component.
        /// </summary>
        public static Turn GetDetectedTurn(HumanLike agent)
        {
            var json = SessionState.GetString(GetStateKey(agent), "");
            return json == "" ? null : JsonUtility.FromJson<Turn>(json);
        }

        public static void ApplyTurn(Turn turn, HumanLike agent) => UndoableEdit.Apply("Set Turn Action", () =>
        {
            agent.Turning.turn = turn;
            if (turn.IsAnalogue)
                agent.Turning.dead_zone = Math.Min(agent.Turning.dead_zone, turn.degrees.Max(Math.Abs) / 8);
        }, agent);

        public void Stop()
        {
            IsRunning = false;
            _agent.Sensor.Updated -= RecordDecision;
        }

        void RecordDecision(ActionBuffers? previousActions)
        {
            var (storedAngles, currentAngles) = (_angles, _agent.transform.eulerAngles);
            _angles = currentAngles;
            if (!(previousActions is ActionBuffers actions) || !(storedAngles is Vector3 previousAngles)) return;

            // Anticlockwise is positive, seen from above or by a 2D camera.
            var (continuous, discrete) = (actions.ContinuousActions.Array, actions.DiscreteActions.Array);
            _yawDetector.Add(continuous, discrete, Mathf.DeltaAngle(currentAngles.y, previousAngles.y));
            _rollDetector.Add(continuous, discrete, Mathf.DeltaAngle(previousAngles.z, currentAngles.z));
            if (DecisionCount % DetectionInterval != 0) return;

            _detectedTurn = _yawDetector.Detect() ?? _rollDetector.Detect();
            if (_detectedTurn != null)
            {
                SessionState.SetString(GetStateKey(_agent), JsonUtility.ToJson(_detectedTurn));
                ApplyTurn(_detectedTurn, _agent);
            }
            if (_detectedTurn != null || DecisionCount >= TurnDetector.MaxDecisionCount) Stop();
        }

        static string GetStateKey(HumanLike agent) => $"abcrl.turn.{agent.Behavior.BehaviorName}";
    }
}

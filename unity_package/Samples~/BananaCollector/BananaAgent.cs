using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Sensors;
using UnityEngine;

namespace AbcRl.Samples.Banana
{
    /// <summary>An ordinary agent, with no dependency on the Human Like component.</summary>
    [AddComponentMenu("")]
    public sealed class BananaAgent : Agent
    {
        /// <summary>The axis value of each action index in the move and turn branches.</summary>
        public static readonly int[] ActionValues = { 0, 1, -1 };

        readonly float[] _rayObservations = new float[Observations.RayObservationSize];
        BananaField _field;
        int _agentIndex;

        public Entity Body => _field.Arena.Entities[_agentIndex];

        public void AttachToField(BananaField field, int agentIndex) => (_field, _agentIndex) = (field, agentIndex);

        public override void OnEpisodeBegin()
        {
            if (_agentIndex == 0) _field.ResetLayout();
        }

        public override void CollectObservations(VectorSensor sensor)
        {
            Observations.CastRays(_field.Arena, Body, _rayObservations);
            GetComponent<VectorSensorComponent>().GetSensor().AddObservation(_rayObservations);
            var (forward, left) = Observations.GetLocalVelocity(Body);
            sensor.AddObservation(forward);
            sensor.AddObservation(left);
        }

        public override void OnActionReceived(ActionBuffers actions)
        {
            var (move, turn) = (ActionValues[actions.DiscreteActions[0]], ActionValues[actions.DiscreteActions[1]]);
            AddReward(_field.Arena.Step(_agentIndex, move, turn));
            Primitives.SyncTransform(transform, Body);
        }

        public override void Heuristic(in ActionBuffers actionsOut)
        {
            var actions = actionsOut.DiscreteActions;
            actions[0] = Keys.Forward ? 1 : Keys.Back ? 2 : 0;
            actions[1] = Keys.Left ? 1 : Keys.Right ? 2 : 0;
        }
    }
}

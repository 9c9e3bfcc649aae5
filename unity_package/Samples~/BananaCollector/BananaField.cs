using System.Linq;
using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using Unity.MLAgents.Sensors;
using UnityEngine;

namespace AbcRl.Samples.Banana
{
    /// <summary>One arena with its four bots, built from primitives.</summary>
    [AddComponentMenu("")]
    public sealed class BananaField : MonoBehaviour
    {
        Transform[] _bananas;
        int _episodeStartStep;

        public Arena Arena { get; private set; }

        public HumanLike[] Bots { get; } = new HumanLike[Arena.AgentCount];

        public void Build(Arena arena, Brain brain, Color color)
        {
            Arena = arena;
            Primitives.CreateFloor(transform);
            _bananas = arena.Entities.Skip(Arena.AgentCount)
                .Select(banana => Primitives.CreateBanana(transform, banana.Tag)).ToArray();

            // Subscribe before the bots' Decision Requesters, since ending an episode cancels a decision request.
            Academy.Instance.AgentPreStep += EndEpisodeWhenDue;
            for (var agentIndex = 0; agentIndex < Arena.AgentCount; agentIndex++)
                Bots[agentIndex] = AddBot(agentIndex, brain, color);
        }

        public void ResetLayout()
        {
            Arena.ResetLayout();
            _episodeStartStep = Academy.Instance.StepCount;
            for (var agentIndex = 0; agentIndex < Arena.AgentCount && Bots[agentIndex] != null; agentIndex++)
                Primitives.SyncTransform(Bots[agentIndex].transform, Arena.Entities[agentIndex]);
        }

        // Agent 0 resets the layout, so it ends last: the other agents' terminal observations need the old layout.
        void EndEpisodeWhenDue(int step)
        {
            if (step - _episodeStartStep < Arena.StepsPerEpisode) return;
            for (var agentIndex = Arena.AgentCount - 1; agentIndex >= 0; agentIndex--)
                Bots[agentIndex].GetComponent<Agent>().EpisodeInterrupted();
        }

        HumanLike AddBot(int agentIndex, Brain brain, Color color)
        {
            // An agent collects its sensors when it is enabled, so all its parts are added first.
            var body = Primitives.CreateBot(transform, $"Bot {agentIndex + 1}", color);
            body.SetActive(false);

            var behavior = body.AddComponent<BehaviorParameters>();
            behavior.BehaviorName = "Banana";
            behavior.BrainParameters.VectorObservationSize = Observations.VelocityObservationSize;
            behavior.BrainParameters.ActionSpec = ActionSpec.MakeDiscrete(3, 3);
            var rays = body.AddComponent<VectorSensorComponent>();
            (rays.SensorName, rays.ObservationSize) = ("RayPerceptionSensor", Observations.RayObservationSize);
            body.AddComponent<BananaAgent>().AttachToField(this, agentIndex);
            body.AddComponent<DecisionRequester>().DecisionPeriod = Arena.StepsPerDecision;

            var bot = body.AddComponent<HumanLike>();
            var degrees = BananaAgent.ActionValues.Select(value => value * Entity.TurnDegrees * Arena.StepsPerDecision);
            bot.Turning.turn = new Turn { branch = 1, degrees = degrees.ToArray() };
            bot.Brain = brain;
            body.SetActive(true);
            return bot;
        }

        void LateUpdate()
        {
            for (var banana = 0; banana < _bananas.Length; banana++)
                Primitives.SyncTransform(_bananas[banana], Arena.Entities[Arena.AgentCount + banana]);
        }

        void OnDestroy()
        {
            if (Academy.IsInitialized) Academy.Instance.AgentPreStep -= EndEpisodeWhenDue;
        }
    }
}

using System.Linq;

namespace AbcRl.Samples.Banana
{
    /// <summary>Banana Collector, as abcrl:banana plays it: +1 for a yellow banana and -1 for a blue one.</summary>
    public sealed class Arena
    {
        public const int AgentCount = 4, BananasPerColor = 25, StepsPerDecision = 4, StepsPerEpisode = 2000;
        public const double HalfWidth = 50;

        /// <summary>The agents come first.</summary>
        public readonly Entity[] Entities = Enumerable.Repeat(Tag.Agent, AgentCount)
            .Concat(Enumerable.Repeat(Tag.Yellow, BananasPerColor))
            .Concat(Enumerable.Repeat(Tag.Blue, BananasPerColor))
            .Select(tag => new Entity(tag)).ToArray();

        readonly SplitMix64 _random;

        public Arena(int seed, int area) => _random = new SplitMix64(seed, area);

        /// <summary>Start an episode.</summary>
        public void ResetLayout()
        {
            foreach (var entity in Entities) entity.Respawn(_random);
        }

        /// <summary>Simulates one step of one agent, and returns its reward. Collected bananas respawn.</summary>
        public int Step(int agentIndex, double move, double turn)
        {
            var (agent, reward) = (Entities[agentIndex], 0);
            agent.ApplyAction(move, turn);
            for (var banana = AgentCount; banana < Entities.Length; banana++)
            {
                if (!agent.Touches(Entities[banana])) continue;
                reward += Entities[banana].Tag == Tag.Yellow ? 1 : -1;
                Entities[banana].Respawn(_random);
            }
            return reward;
        }
    }
}

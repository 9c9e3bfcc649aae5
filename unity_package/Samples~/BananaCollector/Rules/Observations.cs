using System;

namespace AbcRl.Samples.Banana
{
    /// <summary>What an agent observes: rays laid out as Unity's ray sensor lays them out, and its velocity.</summary>
    public static class Observations
    {
        public const int RayObservationSize = 7 * ValuesPerRay, VelocityObservationSize = 2;

        const int ValuesPerRay = (int)Tag.None + 2;
        const double RayLength = 50, RayRadius = 0.5, HitRadius = Entity.Radius + RayRadius;

        static readonly (double forward, double left)[] Rays =
        {
            (1, 0),
            (0.918216, -0.396080), (0.918216, 0.396080),
            (0.686242, -0.727374), (0.686242, 0.727374),
            (0.342020, -0.939693), (0.342020, 0.939693),
        };

        /// <summary>For each ray: a one-hot of what it hits, and then the distance over the ray's length.</summary>
        public static void CastRays(Arena arena, Entity agent, float[] observations)
        {
            Array.Clear(observations, 0, RayObservationSize);
            for (var ray = 0; ray < Rays.Length; ray++)
            {
                var (forward, left) = Rays[ray];
                var x = forward * agent.FacingX - left * agent.FacingY;
                var y = forward * agent.FacingY + left * agent.FacingX;
                var (hit, distance) = CastRay(arena, agent, x, y);
                observations[ray * ValuesPerRay + (int)hit] = 1;
                observations[ray * ValuesPerRay + ValuesPerRay - 1] = (float)(distance / RayLength);
            }
        }

        /// <summary>The velocity in the agent's frame, as fractions of TopSpeed.</summary>
        public static (float forward, float left) GetLocalVelocity(Entity agent) => (
            (float)((agent.VelocityX * agent.FacingX + agent.VelocityY * agent.FacingY) / Entity.TopSpeed),
            (float)((agent.VelocityY * agent.FacingX - agent.VelocityX * agent.FacingY) / Entity.TopSpeed));

        static (Tag hit, double distance) CastRay(Arena arena, Entity agent, double rayX, double rayY)
        {
            var (hit, nearest) = (Tag.Wall, Math.Min(GetWallDistance(agent.X, rayX), GetWallDistance(agent.Y, rayY)));
            if (nearest >= RayLength) (hit, nearest) = (Tag.None, RayLength);
            foreach (var entity in arena.Entities)
            {
                double x = entity.X - agent.X, y = entity.Y - agent.Y;
                double along = x * rayX + y * rayY, lateral = y * rayX - x * rayY;
                if (along <= 0 || Math.Abs(lateral) >= HitRadius) continue;
                var distance = Math.Max(0, along - Math.Sqrt(HitRadius * HitRadius - lateral * lateral));
                if (distance < nearest) (hit, nearest) = (entity.Tag, distance);
            }
            return (hit, nearest);
        }

        static double GetWallDistance(double position, double direction) => direction == 0
            ? double.PositiveInfinity
            : (Math.Sign(direction) * (Arena.HalfWidth - RayRadius) - position) / direction;
    }
}

using System;

namespace AbcRl.Samples.Banana
{
    /// <summary>In the order of the ray sensor's tags.</summary>
    public enum Tag { Agent, Yellow, Blue, Wall, None }

    /// <summary>
    /// An agent or a banana, seen from above with y upwards. The arithmetic is that of abcrl's
    /// built-in game, operation for operation, so that the two agree to the last bit.
    /// </summary>
    public sealed class Entity
    {
        public const double Radius = 1, StepSeconds = 0.02, TurnDegrees = 6;
        public const double TopSpeed = Thrust * Damping / (1 - Damping);

        const double SpawnExtent = 45, Thrust = 2, Damping = 0.94, TurnRadians = TurnDegrees * Math.PI / 180;

        public readonly Tag Tag;
        public double X, Y, FacingX, FacingY, VelocityX, VelocityY;

        public Entity(Tag tag) => Tag = tag;

        /// <summary>Moves to a random position. An agent also gets zero velocity and a random heading.</summary>
        public void Respawn(SplitMix64 random)
        {
            X = (2 * random.NextDouble() - 1) * SpawnExtent;
            Y = (2 * random.NextDouble() - 1) * SpawnExtent;
            if (Tag != Tag.Agent) return;

            (FacingX, FacingY, VelocityX, VelocityY) = (1, 0, 0, 0);
            for (var turns = (int)(random.NextDouble() * (360 / TurnDegrees)); turns > 0; turns--) Rotate(TurnRadians);
        }

        /// <summary>One step, with move and turn in -1..1. A positive turn is to the left.</summary>
        public void ApplyAction(double move, double turn)
        {
            Rotate(turn * TurnRadians);
            IntegrateAxis(ref X, ref VelocityX, move * Thrust * FacingX);
            IntegrateAxis(ref Y, ref VelocityY, move * Thrust * FacingY);
        }

        public bool Touches(Entity other)
        {
            double x = other.X - X, y = other.Y - Y;
            return x * x + y * y < 4 * Radius * Radius;
        }

        static void IntegrateAxis(ref double position, ref double velocity, double impulse)
        {
            const double Limit = Arena.HalfWidth - Radius;
            velocity = (velocity + impulse) * Damping;
            position += velocity * StepSeconds;
            if (Math.Abs(position) > Limit) (position, velocity) = (Math.Sign(position) * Limit, 0);
        }

        // Taylor series, because Math.Sin and Math.Cos differ among platforms.
        void Rotate(double radians)
        {
            var square = radians * radians;
            var sine = radians * (1 - square / 6 * (1 - square / 20 * (1 - square / 42)));
            var cosine = 1 - square / 2 * (1 - square / 12 * (1 - square / 30));
            (FacingX, FacingY) = (FacingX * cosine - FacingY * sine, FacingX * sine + FacingY * cosine);
        }
    }
}

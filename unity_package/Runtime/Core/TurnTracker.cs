using System;

namespace AbcRl
{
    /// <summary>
    /// One agent's shaking and spinning, as section 3.2 of the ABC-RL paper defines them.
    /// </summary>
    sealed class TurnTracker
    {
        const double FullCircle = 360;

        // Ring buffer: the number of reversals that leave the window at each of the next Window decisions.
        readonly int[] _expiringReversals;
        long _decisionCount, _lastTurnStep;
        int _direction, _reversalCount;
        double _spinDegrees;

        public TurnTracker(int window) => _expiringReversals = new int[window];

        public int Window => _expiringReversals.Length;

        /// <summary>Reversals inside the last Window decisions, over Window - 1.</summary>
        public double Shaking => _reversalCount / (Window - 1.0);

        /// <summary>Full circles that the latest decision completed.</summary>
        public double Spins { get; private set; }

        /// <summary>The latest turn's direction, decaying linearly to 0 over the window.</summary>
        public double LastTurn =>
            _direction * Math.Max(0, 1 - (_decisionCount - 1 - _lastTurnStep) / (Window - 1.0));

        /// <summary>The signed fraction of a full circle turned since the last reversal or spin.</summary>
        public double SpinProgress => _direction * _spinDegrees / FullCircle;

        public void AddTurn(double degrees, double deadZone)
        {
            var step = _decisionCount++;
            _reversalCount -= _expiringReversals[step % Window];
            _expiringReversals[step % Window] = 0;
            Spins = 0;
            if (!(Math.Abs(degrees) > deadZone)) return;

            var direction = Math.Sign(degrees);
            if (direction == -_direction)
            {
                _spinDegrees = 0;
                if (step - _lastTurnStep < Window)
                {
                    _reversalCount++;
                    _expiringReversals[_lastTurnStep % Window]++;
                }
            }
            (_direction, _lastTurnStep) = (direction, step);

            var totalDegrees = _spinDegrees + Math.Abs(degrees);
            _spinDegrees = totalDegrees % FullCircle;
            Spins = Math.Round((totalDegrees - _spinDegrees) / FullCircle);
        }

        public void Clear()
        {
            Array.Clear(_expiringReversals, 0, Window);
            _decisionCount = _lastTurnStep = _direction = _reversalCount = 0;
            _spinDegrees = Spins = 0;
        }
    }
}

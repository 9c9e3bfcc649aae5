namespace AbcRl
{
    /// <summary>One agent's running statistics: its score, its turn state and its costs.</summary>
    sealed class AgentStatistics
    {
        /// <summary>Live costs are means over this many decisions.</summary>
        public const int CostWindowSize = 1000;

        public readonly ReturnTracker Score = new ReturnTracker();
        public readonly MovingAverage Shaking = new MovingAverage(CostWindowSize);
        public readonly MovingAverage Spins = new MovingAverage(CostWindowSize);

        public TurnTracker Turns { get; private set; } = new TurnTracker(2);

        /// <summary>Records the actions of one decision, as the game received them.</summary>
        public void RecordActions(float[] continuous, int[] discrete, Turning turning)
        {
            if (Turns.Window != turning.Window) Turns = new TurnTracker(turning.Window);
            Turns.AddTurn(turning.turn.DegreesOf(continuous, discrete), turning.DeadZone);
            Shaking.Add(Turns.Shaking);
            Spins.Add(Turns.Spins);
        }

        public void EndEpisode(in Tuning tuning)
        {
            Score.EndEpisode(tuning);
            Turns.Clear();
        }

        /// <summary>Ends an episode without recording its score.</summary>
        public void DiscardEpisode()
        {
            Score.DiscardEpisode();
            Turns.Clear();
        }

        /// <summary>Resets V_avg to the new card's score. The episode continues.</summary>
        public void ChangeBrain(Card card, in Tuning tuning)
        {
            Score.ResetToCard(card, tuning);
            Turns.Clear();
            ClearCosts();
        }

        public void ClearCosts()
        {
            Shaking.Clear();
            Spins.Clear();
        }
    }
}

namespace AbcRl
{
    /// <summary>Accumulates one agent's rewards into scores (returns), and averages the latest into V_avg.</summary>
    sealed class ReturnTracker
    {
        MovingAverage _scores = new MovingAverage(1);
        Card _card;
        Card.PersonaEntry _persona;
        Accumulator _episode, _window, _sinceReport;

        /// <summary>The mean of the latest scores, normalized for skill and persona; 0 before the first.</summary>
        public double V_avg { get; private set; }

        /// <summary>Records the reward of one decision, and the skill and persona with which it was made.</summary>
        public void AddReward(double reward, double skill, Card.PersonaEntry persona, in Tuning tuning)
        {
            _persona = persona;
            _episode.Add(reward, skill);
            if (tuning.source == ScoreSource.Game) _sinceReport.Add(reward, skill);
            if (tuning.source != ScoreSource.Window) return;

            _window.Add(reward, skill);
            if (_window.DecisionCount < tuning.scoreWindow) return;
            AddScore(_window.Reward, _window.MeanSkill, _persona, tuning);
            _window = default;
        }

        public void EndEpisode(in Tuning tuning)
        {
            if (tuning.source == ScoreSource.Episodes && _episode.DecisionCount > 0)
                AddScore(_episode.Reward, _episode.MeanSkill, _persona, tuning);
            DiscardEpisode();
        }

        public void DiscardEpisode() => _episode = default;

        /// <summary>Records a score reported by the game, which includes group rewards.</summary>
        public void AddReportedScore(double score, Card.PersonaEntry persona, in Tuning tuning)
        {
            var skill = _sinceReport.DecisionCount > 0 ? _sinceReport.MeanSkill : tuning.Skill;
            AddScore(score, skill, persona, tuning, withGroupRewards: true);
            _sinceReport = default;
        }

        /// <summary>Fills the score window with the card's score, or empties it if card is null.</summary>
        public void ResetToCard(Card card, in Tuning tuning)
        {
            (_card, _persona) = (card, null);
            FillScores(card?.InitialV_avg, tuning);
        }

        void AddScore(
            double score, double skill, Card.PersonaEntry persona, in Tuning tuning, bool withGroupRewards = false)
        {
            if (_scores.Capacity != tuning.episodes) FillScores(_scores.Count > 0 ? V_avg : (double?)null, tuning);
            _scores.Add(_card?.NormalizeScore(score, skill, persona, withGroupRewards) ?? score);
            V_avg = _scores.GetMean();
        }

        void FillScores(double? score, in Tuning tuning)
        {
            _scores = new MovingAverage(tuning.episodes);
            if (score.HasValue) _scores.Fill(score.Value);
            V_avg = score ?? 0;
        }

        /// <summary>The sums for one score. Skill can change between decisions, so its mean is used.</summary>
        struct Accumulator
        {
            public double Reward;
            public long DecisionCount;
            double _skillSum;

            public double MeanSkill => _skillSum / DecisionCount;

            public void Add(double reward, double skill) =>
                (Reward, _skillSum, DecisionCount) = (Reward + reward, _skillSum + skill, DecisionCount + 1);
        }
    }
}

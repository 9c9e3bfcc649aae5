using System;
using System.Collections.Generic;
using System.Linq;
using System.Text.RegularExpressions;

namespace AbcRl
{
    /// <summary>The YAML with which mlagents-learn trains an agent.</summary>
    sealed class TrainerConfig
    {
        public string Behavior;
        public Turning Turning;
        public double DecisionsPerSecond;
        public string[] ReportedCosts;
        public bool Skill;

        /// <summary>The value of humans, or null. It is absolute, so mlagents-learn can run in any directory.</summary>
        public string RecordingsDirectory;

        /// <summary>
        /// The current card, parsed and as JSON. Settings that the component lacks are copied from it.
        /// </summary>
        public Card Card;
        public string CardJson;

        /// <summary>Whether an explicit W has a cost to weight: shaking, spinning or a named cost.</summary>
        public bool HasWeightedCosts => Turning.turn.IsSet || GetCosts().Count > 0;

        /// <summary>With no <paramref name="sliders"/>, the trainer finds W, h and V_th itself.</summary>
        public string ToYaml(Tuning? sliders)
        {
            var lines = new List<string>
            {
                "behaviors:",
                $"  {Yaml.QuoteString(Behavior)}:",
                "    trainer_type: abc_ppo",
                "    max_steps: 2000000",
                "    time_horizon: 64",
                "    summary_freq: 20000",
                "    network_settings:",
                "      hidden_units: 128",
                "      num_layers: 2",
                "    hyperparameters:",
                "      batch_size: 1024",
                "      buffer_size: 10240",
                "      learning_rate: 0.003",
                "      lambd: 0.85",
            };
            var weightLines = sliders is Tuning tuning ? GetWeightLines(tuning) : CopyCardSettings("alpha", "keep");
            var block = GetMeasurementLines().Concat(weightLines).ToArray();
            lines.Add(block.Length > 0 ? "      human_like:" : "      human_like: {}");
            lines.AddRange(block.Select(line => "        " + line));
            return string.Join("\n", lines) + "\n";
        }

        IEnumerable<string> GetMeasurementLines()
        {
            var rate = Math.Round(DecisionsPerSecond, 3);
            if (rate > 0) yield return $"decisions_per_second: {Yaml.FormatNumber(rate)}";
            if (Turning.turn.IsSet) yield return $"turn: {Turning.turn}";
            if (Turning.turn.IsSet) yield return $"window: {Turning.Window}";
            if (Turning.turn.IsAnalogue) yield return $"dead_zone: {Yaml.FormatNumber(Turning.DeadZone)}";
            foreach (var line in CopyCardSettings("controls", "illegal")) yield return line;
            if (Skill) yield return CopyCardSettings("skill").FirstOrDefault() ?? "skill: true";

            var costs = GetCosts();
            if (costs.Count > 0) yield return "costs:";
            foreach (var cost in costs) yield return "  " + Yaml.FromJson($"\"{cost.Key}\": {cost.Value}");
            if (RecordingsDirectory != null) yield return $"humans: {Yaml.QuoteString(RecordingsDirectory)}";
            else if (!string.IsNullOrEmpty(Card?.profile.source) || Card?.personas.Length > 0)
                yield return "# humans: Demos/   (the present brain had recordings, and its card keeps no path)";
        }

        IEnumerable<string> GetWeightLines(Tuning tuning)
        {
            yield return $"W: {Yaml.FormatNumber(tuning.W)}";
            if (Card != null && Turning.turn.IsSet) yield return $"alpha: {Yaml.FormatNumber(Card.alpha)}";
            if (tuning.source == ScoreSource.Fixed)
            {
                yield return "method: constant";
                yield break;
            }
            yield return $"h: {Yaml.FormatNumber(tuning.h)}";
            yield return $"V_th: {Yaml.FormatNumber(tuning.V_th)}";
            yield return $"episodes: {tuning.episodes}";
        }

        Dictionary<string, string> GetCosts()
        {
            var costs = Json.GetMembers(GetCardSetting("costs"));
            foreach (var name in ReportedCosts.Except(costs.Keys).ToArray()) costs[name] = "{limit: auto}";
            return costs;
        }

        IEnumerable<string> CopyCardSettings(params string[] keys) =>
            from key in keys
            let json = GetCardSetting(key)
            where json != null && Regex.IsMatch(json, @"\w")
            select $"{key}: {Yaml.FromJson(json)}";

        string GetCardSetting(string key) => Json.GetMember(Json.GetMember(CardJson, nameof(Card.human_like)), key);
    }
}

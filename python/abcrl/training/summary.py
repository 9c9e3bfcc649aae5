"""The summary, or verdict, that the default method logs at the end of a run.

It states only what the run measured, and gives a percentage only of a reference score that is
clearly positive and was earned on the same task.
"""

import numpy as np

from abcrl.metrics.initial_scores import Estimate
from abcrl.onnx_models.card import Card
from abcrl.penalties.advantage_penalty import AdvantagePenalty
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.training.cards import get_measured_levels
from abcrl.training.episode_prefix_scores import EpisodePrefixScores

_MAX_CALMED_RATIO = 0.8  # a metric is listed if it is below this fraction of its value at dial 0
_NON_CALM_METRICS = ("fine_turns", "rest_")  # name prefixes; for these, lower is not calmer
_MAX_RELATIVE_ERROR = 0.25  # of the denominator of a percentage
_ORIGINS = {
    "run": "training began",
    "lesson": "the current lesson began",
    "window": "its episodes stopped ending",
}


def format_training_summary(
    card: Card, method: AdvantagePenalty, prefix_scores: EpisodePrefixScores | None = None
) -> str:
    """The brain's score, the metrics that it lowered, and the state of its limits and bands.

    `prefix_scores` has a fine-tune's comparison with its base policy.
    """
    if not method.has_threshold:
        return (
            f"{card.behavior} has played too few episodes to be measured across its dial, which "
            f"stands at {card.setting.dial:g}. Train for longer."
        )
    lines = [
        *_describe_score(card, method, prefix_scores),
        *_describe_human_score(card, method),
        *_describe_personas(card),
        *_describe_calmed_metrics(card),
    ]
    if card.skills:  # the card's scores are shifted and made monotonic, so they are not quoted
        means, _ = method.scores.compute_scores_by_skill()
        lines.append(
            f"Over all dial levels, it scores {means[-1]:.4g} at skill 1 and {means[0]:.4g} at "
            "skill 0."
        )
    return "\n  ".join([*lines, *_describe_constraints(method, card.setting.dial)])


def _describe_score(
    card: Card, method: AdvantagePenalty, prefix_scores: EpisodePrefixScores | None
) -> list[str]:
    scores, initial = method.scores, method.scores.initial
    errors = scores.compute_scores_by_dial()[1]
    error = float(np.interp(card.setting.dial, ConditioningSpec.LEVELS, errors))
    score, free = Estimate(card.score, error), scores.estimate_free_score()
    subject = f"{card.behavior} plays at dial {card.setting.dial:.2f}, and"
    both = f"{format_estimate(score)}, against {format_estimate(free)} when free"
    without_share = f"{subject} scores {both}."
    if method.is_self_play:
        return [without_share, "In self-play scores depend on the opponents: see Self-play/ELO."]

    start, origin = scores.estimate_initial_score(), _ORIGINS[initial.origin]
    if initial.is_trained:
        is_comparable, notes = _compare_with_start(method, prefix_scores)
    elif not start.is_measured:
        is_comparable, notes = False, [f"Its score when {origin} was not measured."]
    elif is_comparable := scores.has_score_risen:
        notes = []
    else:
        overall = Estimate(*scores.compute_mean_and_error())
        notes = [
            f"Its score has not clearly risen since {origin} (over all dial levels, from "
            f"{format_estimate(start)} to {format_estimate(overall)}). If it should have, train "
            "for longer."
        ]

    share = None
    if method.baseline:  # a reference from another run, which holds whatever this one learnt
        V_0, V_max = method.baseline.convert_scores(scores)
        both = f"{format_estimate(score)}, against {V_max:.4g}"
        reference = Estimate(V_max, 0)
        share = _format_share(score, reference, Estimate(V_0, 0), "the baseline's score")
    elif is_comparable:
        untrained = initial.estimate_mean(scores.compute_std(), unpenalized=True)
        share = _format_share(
            score, free, None if initial.is_trained else untrained, "the free score"
        )
    return [f"{subject} keeps {share} ({both})." if share else without_share, *notes]


def _compare_with_start(
    method: AdvantagePenalty, prefix_scores: EpisodePrefixScores | None
) -> tuple[bool, list[str]]:
    """For a policy that began trained: whether it is known to have held its score, and the text."""
    scores, initial = method.scores, method.scores.initial
    is_fine_tune = initial.origin == "run"
    # Each comparison is the statistics, the span of their scores, and when their start was.
    when = "At first" if is_fine_tune else f"When {_ORIGINS[initial.origin]}"
    comparisons = [(scores, "", when)]
    if prefix_scores and is_fine_tune and not scores.history.window and prefix_scores.has_rewards:
        span = (
            ""
            if prefix_scores.covers_episodes
            else f" in the first {prefix_scores.horizon} decisions"
        )
        comparisons.insert(0, (prefix_scores.scores, span, "Before fine-tuning"))
    for statistics, span, _ in comparisons:
        if statistics.has_score_fallen:
            before = format_estimate(statistics.estimate_initial_score())
            after = format_estimate(statistics.estimate_free_score())
            advice = "Lower learning_rate, or use" if is_fine_tune else "Compare it with"
            return False, [
                f"Its free score{span} fell from {before} to {after} since "
                f"{_ORIGINS[initial.origin]}. {advice} an earlier brain."
            ]
    statistics, span, when = comparisons[0]
    start, free = statistics.estimate_initial_score(), statistics.estimate_free_score()
    if not (start.is_measured and free.is_measured):
        return False, [f"Its score when {_ORIGINS[initial.origin]} was not measured."]
    return True, [
        f"{when} it scored {format_estimate(start)}{span}, and now scores "
        f"{format_estimate(free)} when free."
    ]


def _format_share(
    score: Estimate, reference: Estimate, untrained: Estimate | None, name: str
) -> str | None:
    """`score` as a percentage of `reference` or, failing that, of its gain over `untrained`."""
    if score.mean >= 0 and reference.error < _MAX_RELATIVE_ERROR * reference.mean:
        return f"{score.mean / reference.mean:.0%} of {name}"
    if untrained:
        gain = reference.mean - untrained.mean
        if np.hypot(reference.error, untrained.error) < _MAX_RELATIVE_ERROR * gain:
            share = (score.mean - untrained.mean) / gain
            return f"{share:.0%} of what training gained from {untrained.mean:.4g}"
    return None


def _describe_human_score(card: Card, method: AdvantagePenalty) -> list[str]:
    profile = method.profile
    if profile is None or (profile.score is None and not profile.tracks):
        return []
    if profile.score is None:
        return ["The people's score was not measured: no recorded episode ends with a reward."]
    line = f"The people in the recordings score {profile.score:.4g} an episode"
    if card.score_window:
        return [f"{line}. The bot's score is for {card.score_window} decisions, so not comparable."]
    return [f"{line}, against the bot's {card.score:.4g}."]


def _describe_personas(card: Card) -> list[str]:
    comparisons = [
        f"{persona.name} {persona.dial[-1].score:.3g} against {persona.human_score:.3g}"
        for persona in card.personas
        if persona.human_score is not None
    ]
    return [f"At dial 1, persona against person: {'; '.join(comparisons)}."] * bool(comparisons)


def _describe_calmed_metrics(card: Card) -> list[str]:
    metrics = zip(card.measures, card.dial[0].figures, card.figures, strict=True)
    calmed = [
        f"{metric.control}, {metric.title.lower()} {round(free, 3):.3g} to {round(value, 3):.3g}"
        for metric, free, value in metrics
        if value < _MAX_CALMED_RATIO * free and not metric.name.startswith(_NON_CALM_METRICS)
    ]
    if calmed:
        return [f"Calmed: {'; '.join(calmed)}."]
    measured_controls = {metric.control for metric in card.measures}
    if all(control.name in measured_controls for control in card.controls):
        return ["No control was calmed much."]
    return ["Calm was not measured for every control."]


def _describe_constraints(method: AdvantagePenalty, dial: float) -> list[str]:
    """Check every limit and band at `dial`, and at the skill level that violates it most."""
    extractor, scores = method.feature_extractor, method.scores
    totals = scores.interpolate_feature_totals(dial)[get_measured_levels(scores, "skill")]
    per_decision = totals / totals[:, [extractor.names.index("time_spent")]]
    per_episode = extractor.summarise_episodes(totals, method.per)
    constraints, unmeasured_features = method.get_constraints(), scores.unmeasured_features
    violations = []
    for name, (low, high, _, is_episodic) in constraints.items():
        values = (per_episode if is_episodic else per_decision)[:, extractor.names.index(name)]
        worst = values[np.maximum(low - values, values - high).argmax()]
        if name not in unmeasured_features and not low <= worst <= high:
            scale, unit = 1.0, ""
            if name.startswith("presses_") and not is_episodic:
                scale, unit = 60 * extractor.settings.decision_rate, " a minute"
            lower_bound = f"{low * scale:.3g} to" if low > -np.inf else "at most"
            violations.append(
                f"{name} is {worst * scale:.3g}{unit}, and should be {lower_bound} "
                f"{high * scale:.3g}"
            )
    lines = [f"Missed: {'; '.join(violations)}."] if violations else []
    if unmeasured := [name for name in constraints if name in unmeasured_features]:
        lines.append(
            f"Not measured: {', '.join(unmeasured)}. Too few episodes were played since the config "
            "changed. Raise max_steps and resume."
        )
    return lines or ["Every limit and band was met."] * bool(constraints)


def format_estimate(estimate: Estimate) -> str:
    return f"{estimate.mean:.4g} ± {float(f'{estimate.error:.2g}'):g}"

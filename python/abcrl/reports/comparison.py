"""Summarises a result in one sentence: its jitter and score relative to a reference."""

import math

from abcrl.metrics.metric_specs import build_metric_specs
from abcrl.reports.handicap import get_handicap
from abcrl.reports.intervals import Estimate
from abcrl.reports.metric_estimates import MetricEstimate
from abcrl.reports.result import BrainResult
from abcrl.specs.conditioning import ConditioningSpec

_SAME = "the same"

Reference = tuple[str, BrainResult]  # (its name in a sentence, the result)


def get_jitter_metric(result: BrainResult) -> MetricEstimate:
    """Return the metric that summarises jitter: shaking, if the game has a turn.

    Otherwise sum the flickers (or, with no keys, the changes) of the regularized controls, or of
    all controls if every one is `free`.
    """
    if "shaking" in result.metrics:
        return result.metrics["shaking"]
    extractor = result.episodes.feature_extractor
    regularized = [
        control for control in extractor.controls if not control.free
    ] or extractor.controls
    flicker_names = [f"flickers_{control.name}" for control in regularized if not control.axes]
    names = flicker_names or [f"changes_{control.name}" for control in regularized]
    values = [
        result.metrics[spec.name].value
        for spec in build_metric_specs(extractor)
        if spec.name in names
    ]
    total = Estimate(sum(value.mean for value in values), _combine_margins(values))
    return MetricEstimate(
        "Flickering" if flicker_names else "Jerkiness", total, 2 if flicker_names else 3
    )


def find_reference(result: BrainResult, results: list[BrainResult]) -> Reference | None:
    """Return the first brain with no dial, or else the first brain.

    For that brain itself, return its result at dial 0, if it has one.
    """
    first = next((other for other in results if not other.conditioning), results[0])
    if first is not result:
        return first.name, first
    unpenalized = result.results_by_dial.get(0)
    return ("the same brain at dial 0", unpenalized) if unpenalized else None


def select_headline_results(results: list[BrainResult]) -> list[BrainResult]:
    """Return the `results` of one behavior that have a reference, or all if none has."""
    return [result for result in results if find_reference(result, results)] or results


def build_headlines(results: list[BrainResult]) -> list[str]:
    """Return the headline and attribution for each of `select_headline_results(results)`."""
    headlines = []
    for result in select_headline_results(results):
        reference = find_reference(result, results)
        tradeoff = describe_tradeoff(result, reference)
        attribution = describe_attribution(result, result, reference)
        headlines.append(f"{result.name} has {tradeoff} {attribution}".rstrip())
    return headlines


def describe_tradeoff(result: BrainResult, reference: Reference | None) -> str:
    """Return a phrase such as "82% less shaking for 6% less score than PPO."

    If the two handicaps differ, the phrase says so, and does not present the score as the price of
    the jitter.
    """
    if reference is None or reference[1] is result:
        jitter, score = get_jitter_metric(result), result.metrics["score"]
        jitter_name = jitter.title.lower()
        return f"a score of {_format_mean(score)}, with {jitter_name} of {_format_mean(jitter)}."
    return _compare_results(result, reference, _describe_handicap_difference(result, reference[1]))


def describe_attribution(
    grid_result: BrainResult, result: BrainResult, reference: Reference | None
) -> str:
    """Return a sentence that isolates the dial or the skill, where a handicap confounds them.

    `grid_result` is one of `result.grid_results`. It is compared with another of them from which it
    differs in one input. The string is empty if `reference` has the same handicap, or if no such
    result was measured.
    """
    if reference is None or get_handicap(grid_result) == get_handicap(reference[1]):
        return ""
    if get_handicap(grid_result) == get_handicap(result):
        varied, name = "dial", "dial 0 at the same skill"
        control = result.results_by_dial.get(0)
    else:
        varied, name = "skill", "skill 1 at the same dial"
        control = result.results_by_skill.get(ConditioningSpec.MAX_SKILL)
    if control is None or control is grid_result:
        return ""
    return f"The {varied} alone gives {_compare_results(grid_result, (name, control))}"


def _describe_handicap_difference(result: BrainResult, other: BrainResult) -> str:
    """Return a clause that names how the handicaps differ; empty if they are equal."""
    handicaps = [get_handicap(result), get_handicap(other)]
    if handicaps[0] == handicaps[1]:
        return ""
    reaction_ms, other_ms = (
        round(handicap.reaction_ms) if handicap else 0 for handicap in handicaps
    )
    if reaction_ms == other_ms:
        return ", with other settings for aim error and lapses"
    return f", with a reaction time of {reaction_ms} ms against {other_ms} ms"


def _compare_results(result: BrainResult, reference: Reference, clause: str = "") -> str:
    """Compare jitter and score with `reference`. `clause` ends the first sentence."""
    name, other = reference
    jitter, score = get_jitter_metric(result), result.metrics["score"]
    other_jitter, other_score = get_jitter_metric(other), other.metrics["score"]
    jitter_name = jitter.title.lower()
    jitter_change = _format_relative_change(jitter, other_jitter)
    score_change = _format_relative_change(score, other_score)
    score_difference = score.value.mean - other_score.value.mean
    if not (jitter_change and score_change):
        phrase = (
            f"{jitter_name} of {_format_mean(jitter)} and a score of {_format_mean(score)}, "
            f"against {_format_mean(other_jitter)} and {_format_mean(other_score)} for {name}"
        )
    elif _SAME in (jitter_change, score_change):
        phrase = f"{jitter_change} {jitter_name} and {score_change} score, compared with {name}"
    else:
        is_tradeoff = (jitter.value.mean < other_jitter.value.mean) == (score_difference < 0)
        conjunction = (
            "for" if is_tradeoff and get_handicap(result) == get_handicap(other) else "and"
        )
        phrase = f"{jitter_change} {jitter_name} {conjunction} {score_change} score than {name}"
    margin = _combine_margins([score.value, other_score.value])
    is_uncertain = score_change != _SAME and abs(score_difference) < (margin or 0)
    return f"{phrase}{clause}." + " The gap in score could be chance." * is_uncertain


def _format_relative_change(metric: MetricEstimate, other: MetricEstimate) -> str | None:
    """Return None if a mean is negative or the interval of `other` includes 0."""
    mean, reference_mean = metric.value.mean, other.value.mean
    if mean < 0 or reference_mean <= (other.value.margin or 0):
        return None
    relative_change = abs(mean / reference_mean - 1)
    if 0 < mean < 0.005 * reference_mean:
        return "over 99% less"
    return (
        _SAME
        if relative_change < 0.005
        else f"{relative_change:,.0%} {'less' if mean < reference_mean else 'more'}"
    )


def _format_mean(metric: MetricEstimate) -> str:
    return Estimate(metric.value.mean, None).format_interval(metric.decimals)


def _combine_margins(values: list[Estimate]) -> float | None:
    """Return the margin of a sum or difference of independent estimates."""
    margins = [value.margin for value in values if value.margin is not None]
    return math.hypot(*margins) if len(margins) == len(values) else None

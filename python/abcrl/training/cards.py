"""Builds a brain's card from the statistics of its most recent training episodes."""

from itertools import compress
from typing import Any

import attr
import numpy as np

from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.metrics.metric_specs import build_metric_specs, compute_metric_values
from abcrl.metrics.score_statistics import ScoreStatistics
from abcrl.onnx_models.card import (
    CARD_EPISODES,
    Card,
    Conditioning,
    ControlEntry,
    DialPoint,
    MetricEntry,
    PersonaEntry,
    SkillPoint,
)
from abcrl.onnx_models.conditioning_input import interpolate_card
from abcrl.penalties.penalty_method import PenaltyMethod
from abcrl.penalties.persona_penalty import PersonaPenalty
from abcrl.policy.skill import SkillHandicap, interpolate_by_skill
from abcrl.specs.conditioning import ConditioningSpec

_Z_95 = 1.96  # standard errors in half of a 95% interval


def make_card(behavior_name: str, step: int, method: PenaltyMethod) -> Card:
    scores, extractor, profile = method.scores, method.feature_extractor, method.profile
    bands = method.bands or (profile.features if profile else {})
    card = Card(
        behavior=behavior_name,
        steps=step,
        human_like=method.settings.strip_paths(),
        profile=profile and attr.evolve(profile, features=bands, tracks=[], personas={}),
        **method.compute_sigmoid_parameters()._asdict(),
        episodes=scores.k,
        score_window=scores.history.window if scores.has_scores.any() else 0,
        controls=[
            ControlEntry(name=control.name, kind=control.kind, free=control.free)
            for control in extractor.controls
        ],
        measures=[
            MetricEntry(name=metric.name, title=metric.title, control=metric.control)
            for metric in build_metric_specs(extractor)
        ],
        dial=_make_dial_points(scores, extractor),
    )
    card = interpolate_card(card, Conditioning(dial=method.select_default_dial()))
    card.V_th -= card.score - card.own_score  # the component cannot observe group rewards
    if not method.samples_dial:
        card.dial = []
    elif method.settings.uses_default_method:
        card.skills = _make_skill_points(method, card)
        _center_sigmoid(card, method)
    if isinstance(method, PersonaPenalty):
        card.personas = [
            _make_persona_entry(method, index, card) for index in range(len(method.personas))
        ]
    _remove_unmeasured_metrics(card, method)
    return card


def get_measured_levels(scores: ScoreStatistics, name: str) -> np.ndarray:
    """The indices of the levels of the conditioning input `name` that have scores."""
    return np.flatnonzero(scores.has_scores.any(axis=ConditioningSpec.get_other_axes(name)))


def _make_dial_points(scores: ScoreStatistics, extractor: FeatureExtractor) -> list[DialPoint]:
    """One point for each dial level that has scores, at the highest skill."""
    mean_scores, errors = scores.compute_scores_by_dial()
    individual_scores, _ = scores.compute_scores_by_dial(individual=True)
    points = []
    for index in get_measured_levels(scores, "dial"):
        dial = float(ConditioningSpec.LEVELS[index])
        totals = scores.interpolate_feature_totals(dial)[-1]
        decision_count = totals[extractor.names.index("time_spent")]
        means = dict(zip(extractor.names, totals / decision_count, strict=True))
        points.append(
            DialPoint(
                dial=dial,
                score=float(mean_scores[index]),
                own_score=float(individual_scores[index]),
                shaking=float(means.get("shaking", 0)),
                spinning=float(means.get("spinning", 0)),
                figures=compute_metric_values(extractor, totals).tolist(),
                score_margin=float(np.nan_to_num(_Z_95 * errors[index], posinf=0)),
                figure_margins=compute_metric_values(
                    extractor, totals, _Z_95 * scores.compute_feature_errors(index)
                ).tolist(),
            )
        )
    return points


def _make_persona_entry(method: PersonaPenalty, index: int, card: Card) -> PersonaEntry:
    """Until the persona has scores at every dial level, it has those of all personas together."""
    persona, scores = method.personas[index], method.persona_scores[index]
    if len(get_measured_levels(scores, "dial")) < ConditioningSpec.LEVEL_COUNT:
        scores = method.scores
    points = _make_dial_points(scores, method.feature_extractor)
    measured = interpolate_card(attr.evolve(card, dial=points), card.setting)
    return PersonaEntry(
        name=persona.name,
        minutes=persona.minutes,
        human_score=method.get_human_score(index),
        score=measured.score,
        own_score=measured.own_score,
        spread=scores.compute_std(
            dial=int(ConditioningSpec.get_level_index(np.array(card.setting.dial)))
        ),
        figures=measured.figures,
        dial=points,
    )


def _make_skill_points(method: PenaltyMethod, card: Card) -> list[SkillPoint]:
    """One point for each skill level, or none until every level has scores.

    The scores are means over all dial levels, shifted so that the highest skill's equals the
    card's score, and made non-decreasing in skill.
    """
    scores, settings, skill_range = method.scores, method.settings, method.settings.skill_range
    if not skill_range or len(get_measured_levels(scores, "skill")) < ConditioningSpec.LEVEL_COUNT:
        return []
    mean_scores, _ = scores.compute_scores_by_skill()
    individual_scores, stds = scores.compute_scores_by_skill(individual=True)
    max_gain = scores.compute_gain(mean_scores[-1]) or 1
    gain_fractions = np.clip([scores.compute_gain(score) / max_gain for score in mean_scores], 0, 1)
    mean_scores, individual_scores = (
        np.minimum.accumulate((means + gain_fractions * (card_score - means[-1]))[::-1])[::-1]
        for means, card_score in ((mean_scores, card.score), (individual_scores, card.own_score))
    )
    totals = scores.interpolate_feature_totals(card.setting.dial)
    metric_values = compute_metric_values(method.feature_extractor, totals)
    handicap = SkillHandicap(skill_range, settings.decision_rate)
    return [
        SkillPoint(
            skill=skill,
            score=float(mean_scores[index]),
            own_score=float(individual_scores[index]),
            spread=float(stds[index]),
            reaction_ms=1000 * handicap.get_delay_steps(skill) / settings.decision_rate,
            aim_error=float(interpolate_by_skill(skill_range.aim_error, skill)),
            figures=metric_values[index].tolist(),
        )
        for index, skill in enumerate(ConditioningSpec.LEVELS.tolist())
    ]


def _remove_unmeasured_metrics(card: Card, method: PenaltyMethod) -> None:
    """A metric that a resumed run's config added has no value until episodes have been played."""
    unmeasured = method.scores.unmeasured_features
    metrics = build_metric_specs(method.feature_extractor)
    is_measured = [metric.feature not in unmeasured for metric in metrics]
    card.measures = list(compress(card.measures, is_measured))
    points: list[Any] = [card, *card.dial, *card.skills, *card.personas]
    points += [point for persona in card.personas for point in persona.dial]
    for point in points:
        point.figures = list(compress(point.figures, is_measured))
        if hasattr(point, "figure_margins"):
            point.figure_margins = list(compress(point.figure_margins, is_measured))


def _center_sigmoid(card: Card, method: PenaltyMethod) -> None:
    """Center Equation 16 on the measured score, where it is most sensitive to V_th and h."""
    settings = method.settings
    card.episodes = settings.episodes or CARD_EPISODES
    if settings.h is None:
        _, stds = method.scores.compute_scores_by_skill(individual=True)
        card.h = float(4 * stds[-1] / np.sqrt(card.episodes)) or card.h
    if settings.V_th is None:
        card.V_th = card.own_score
    card.W = 2 * card.lambda_max * card.setting.dial**2

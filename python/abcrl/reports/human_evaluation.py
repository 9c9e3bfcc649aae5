"""The steps that `--humans` adds to an evaluation."""

from collections.abc import Callable, Mapping

import attr
from mlagents_envs.base_env import BehaviorSpec

from abcrl.humans.held_out import HumanPlay, explain_missing_held_out_data, load_human_play
from abcrl.onnx_models.contract import ValidatedBrain
from abcrl.onnx_models.persona_names import find_persona
from abcrl.play.episodes import Episodes
from abcrl.play.overrides import ConditioningOverrides
from abcrl.reports.human_notes import build_human_notes
from abcrl.reports.result import BrainResult


def load_humans_for(
    source: str, behavior: str, episodes: Episodes, brains: list[ValidatedBrain]
) -> HumanPlay:
    """Load `source` for the game of `episodes`, holding out what none of `brains` trained on."""
    fingerprints = [
        fingerprint
        for brain in brains
        if brain.card and brain.card.profile
        for fingerprint in brain.card.profile.fingerprints
    ]
    spec = BehaviorSpec(list(episodes.sensors), episodes.action_spec)
    return load_human_play(source, episodes.settings, spec, behavior, fingerprints)


def resolve_persona(brain: ValidatedBrain, sliders: ConditioningOverrides) -> str:
    """The persona that `brain` plays in every episode, or "" if it draws one or has no choice."""
    if not (brain.card and brain.card.has_persona_input):
        return ""
    return find_persona(brain.card, sliders.persona) or brain.card.setting.persona


def evaluate_personas(
    results: list[BrainResult],
    humans: Mapping[str, HumanPlay],
    sliders: ConditioningOverrides,
    run_rollouts: Callable[[ConditioningOverrides], dict[str, BrainResult]],
    progress: Callable[[str], object],
) -> None:
    """Fill in `results_by_persona` for brains that play together. `humans` is by behavior."""
    rollouts: dict[str, dict[str, BrainResult]] = {}
    for result in results:
        card = result.brain.card
        for name in humans[result.behavior].held_out:
            persona = find_persona(card, name)
            if not (card and persona) or result.persona not in ("", persona):
                continue
            if result.persona or not card.has_persona_input:
                result.results_by_persona[name] = result
                continue
            if persona not in rollouts:
                progress(f"{result.name} as {persona}")
                rollouts[persona] = run_rollouts(attr.evolve(sliders, persona=persona))
            if result.behavior in rollouts[persona]:
                result.results_by_persona[name] = rollouts[persona][result.behavior]


def compare_with_humans(
    results: list[BrainResult], humans: HumanPlay, progress: Callable[[str], object]
) -> list[str]:
    """Set the figures against `humans` on the results of one behavior, and return notes."""
    from abcrl.reports.human_comparer import HumanComparer  # scikit-learn is slow to load

    if not humans.held_out:
        return [explain_missing_held_out_data(humans.profile)]
    HumanComparer(humans).compare_results(results, progress)
    return list(build_human_notes(results, humans))

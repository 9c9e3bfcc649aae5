"""`abcrl evaluate`: evaluates brains under identical conditions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import attr

from abcrl.errors import InputError
from abcrl.games.catalog import is_in_process
from abcrl.humans.conversion import convert_profile
from abcrl.humans.held_out import HumanPlay
from abcrl.metrics.bands import Profile
from abcrl.onnx_models.contract import ValidatedBrain, validate_brain
from abcrl.onnx_models.loading import find_brains
from abcrl.play.brain_evaluator import BrainEvaluator
from abcrl.play.episodes import Episodes
from abcrl.play.lessons import Lessons, resolve_lessons
from abcrl.play.overrides import NO_OVERRIDES, ConditioningOverrides
from abcrl.play.settings_lookup import create_settings_lookup
from abcrl.reports.human_evaluation import (
    compare_with_humans,
    evaluate_personas,
    load_humans_for,
    resolve_persona,
)
from abcrl.reports.metric_estimates import estimate_metrics
from abcrl.reports.result import BrainResult

DIAL_GRID = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
SKILL_GRID = (0.0, 0.25, 0.5, 0.75, 1.0)


@attr.s(auto_attribs=True, kw_only=True)
class Evaluation:
    env: str | None
    seed: int
    deterministic: bool
    results: list[BrainResult]
    notes: list[str]  # caveats to print with the metrics
    lessons: Lessons | None = None

    def group_by_behavior(self) -> dict[str, list[BrainResult]]:
        grouped: dict[str, list[BrainResult]] = {}
        for result in self.results:
            grouped.setdefault(result.behavior, []).append(result)
        return grouped

    def as_dict(self) -> dict[str, Any]:
        conditions = attr.asdict(self, recurse=False)
        lessons = conditions.pop("lessons")
        conditions["environment_parameters"] = lessons.samplers if lessons else {}
        return {"brains": [result.as_dict() for result in conditions.pop("results")]} | conditions


def evaluate_brains(
    paths: Sequence[Path] | Mapping[str, Path],
    env: str | None,
    *,
    config: Path | None = None,
    humans: str | None = None,
    sliders: ConditioningOverrides = NO_OVERRIDES,
    for_report: bool = True,
    replays: bool = False,
    progress: Callable[[str], object] = lambda _: None,
    **conditions: Any,
) -> Evaluation:
    """Evaluate each brain or run directory in a `BrainEvaluator(**conditions)`.

    `paths` may map display names to paths. `config` says how to measure, `humans` names a profile
    or recordings to compare with, and `sliders` overrides the cards' conditioning. `replays`
    records a replay of each brain. `for_report` does too, and also evaluates each dial brain on
    DIAL_GRID and on SKILL_GRID, varying one input at a time. `progress` receives the name of each
    stage.
    """
    paths_by_name = paths if isinstance(paths, Mapping) else _assign_names(paths)
    brains_by_name = {
        name: list(map(validate_brain, find_brains(path))) for name, path in paths_by_name.items()
    }
    all_brains = [brain for brains in brains_by_name.values() for brain in brains]
    sliders.check_used_by(all_brains)
    settings = create_settings_lookup(config)
    brain_paths = [Path(brain.source) for brain in all_brains]
    lessons, notes = (None, []) if is_in_process(env) else resolve_lessons(brain_paths, config)
    results: list[BrainResult] = []
    profiles: dict[str, Profile | None] = {}
    human_play: dict[str, HumanPlay] = {}
    record_replay = replays or for_report

    def run_rollouts(
        evaluator: BrainEvaluator, name: str, overrides: ConditioningOverrides
    ) -> dict[str, BrainResult]:
        results_by_behavior = {}
        rollouts = evaluator.play_brains(brains_by_name[name], overrides, replay=record_replay)
        for behavior, (brain, episodes) in rollouts.items():
            if behavior not in profiles:
                if humans:
                    human_play[behavior] = load_humans_for(humans, behavior, episodes, all_brains)
                    profiles[behavior] = human_play[behavior].profile
                else:
                    profiles[behavior] = _get_card_profile([brain, *all_brains], episodes, notes)
                notes.extend(_build_caveats(behavior, episodes))
            results_by_behavior[behavior] = BrainResult(
                name=name,
                behavior=behavior,
                brain=brain,
                episodes=episodes,
                conditioning=_resolve_conditioning(brain, overrides),
                persona=resolve_persona(brain, overrides),
                profile=profiles[behavior],
                statistics=evaluator.statistics,
            )
        return results_by_behavior

    with BrainEvaluator(
        env=env,
        brains=all_brains,
        settings=settings,
        lessons=lessons,
        log_observations=bool(humans),
        **conditions,
    ) as evaluator:
        for name in brains_by_name:
            progress(name)
            play = partial(run_rollouts, evaluator, name)
            brain_results = list(play(sliders).values())
            results += brain_results
            if humans:
                evaluate_personas(brain_results, human_play, sliders, play, progress)
            if for_report:
                _evaluate_grid(brain_results, sliders, play, progress)
    for behavior, people in human_play.items():
        behavior_results = [result for result in results if result.behavior == behavior]
        notes += compare_with_humans(behavior_results, people, progress)
    return Evaluation(
        env=env,
        seed=evaluator.seed,
        deterministic=evaluator.deterministic,
        results=results,
        notes=[*notes, *evaluator.notes],
        lessons=lessons,
    )


def _assign_names(paths: Sequence[Path]) -> dict[str, Path]:
    """Name each path by its stem if those are unique, and otherwise by the whole path."""
    short_names = {path.stem if path.is_file() else path.resolve().name: path for path in paths}
    return (
        short_names if len(short_names) == len(set(paths)) else {str(path): path for path in paths}
    )


def _evaluate_grid(
    results: list[BrainResult],
    sliders: ConditioningOverrides,
    run_rollouts: Callable[[ConditioningOverrides], dict[str, BrainResult]],
    progress: Callable[[str], object],
) -> None:
    """Fill in `results_by_dial` and `results_by_skill` for brains that play together."""
    grid = [
        (
            "dial",
            value,
            ConditioningOverrides(dial=value, skill=sliders.skill, persona=sliders.persona),
        )
        for value in DIAL_GRID
    ]
    grid += [("skill", value, attr.evolve(sliders, skill=value)) for value in SKILL_GRID]
    for name, value, overrides in grid:
        applicable = [
            result
            for result in results
            if (result.conditioning if name == "dial" else name in result.conditioning)
        ]
        pending = [
            result
            for result in applicable
            if result.conditioning != _resolve_conditioning(result.brain, overrides)
        ]
        if pending:
            progress(f"{results[0].name}, {name} at {value:g}")
        new_results = run_rollouts(overrides) if pending else {}
        for result in applicable:
            grid_result = new_results.get(result.behavior) if result in pending else result
            if grid_result:
                (result.results_by_dial if name == "dial" else result.results_by_skill)[value] = (
                    grid_result
                )


def _resolve_conditioning(
    brain: ValidatedBrain, sliders: ConditioningOverrides
) -> dict[str, float]:
    """Return the value of `BrainResult.conditioning` for `brain` under `sliders`."""
    if brain.card is None or not brain.is_adjustable:
        return {}
    card = sliders.apply_to_card(brain.card)
    if sliders.dial is not None:
        conditioning = {"dial": sliders.dial}
    elif brain.has_dial or card != brain.card:
        conditioning = {"W": card.W, "h": card.h, "V_th": card.V_th}
    else:
        conditioning = {"dial": card.setting.dial}
    if card.human_like.skill:
        conditioning["skill"] = card.setting.skill if sliders.skill is None else sliders.skill
    return conditioning


def _get_card_profile(
    brains: list[ValidatedBrain], episodes: Episodes, notes: list[str]
) -> Profile | None:
    """The first compatible card's profile. Errors in converting it go to `notes`."""
    for brain in brains:
        if brain.card and brain.card.profile and brain.actions == episodes.action_spec:
            try:
                origin = f"The profile in {brain.source}"
                return convert_profile(brain.card.profile, episodes.settings, brain.actions, origin)
            except InputError as error:
                notes.append(str(error))
                break
    return None


def _build_caveats(behavior: str, episodes: Episodes) -> list[str]:
    notes = []
    if episodes.settings.turn is None:
        notes.append(f"For the shaking and spins of {behavior}, give a --config with its turn.")
    if episodes.settings.decisions_per_second is None:
        notes.append(
            f"Figures of {behavior} by the second or the minute assume "
            f"{episodes.settings.decision_rate:g} decisions a second. "
            "For another rate, give a --config with decisions_per_second."
        )
    if window := episodes.score_window:
        notes.append(f"Episodes of {behavior} that went on were scored every {window:,} decisions.")
    if estimate_metrics(episodes)["score"].value.margin is None:
        notes.append(f"For intervals on {behavior}, play more --episodes.")
    return notes

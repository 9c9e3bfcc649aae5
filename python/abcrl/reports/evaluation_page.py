"""Writes an evaluation as one self-contained HTML page.

The page embeds each brain's result at every evaluated dial and skill, and templates/evaluation.js
shows the one that the sliders select.
"""

from pathlib import Path
from typing import Any

from abcrl.files import write_atomically
from abcrl.reports.comparison import (
    describe_attribution,
    describe_tradeoff,
    find_reference,
    get_jitter_metric,
    select_headline_results,
)
from abcrl.reports.control_traces import serialize_hold_histograms, serialize_traces
from abcrl.reports.descriptions import describe_brain, get_metric_description, get_row_descriptions
from abcrl.reports.evaluation import Evaluation
from abcrl.reports.evaluation_tables import build_result_tables, format_conditioning
from abcrl.reports.export_instructions import (
    EXPORT_DIRECTORY,
    build_export_instructions,
    compute_initial_dial,
)
from abcrl.reports.handicap import get_handicap
from abcrl.reports.hold_plots import BIN_LABELS, HOLD_STATES
from abcrl.reports.human_figures import ObservationComparison
from abcrl.reports.pages import render_page
from abcrl.reports.persona_tables import build_persona_table
from abcrl.reports.plots import build_curve_panels, get_colour
from abcrl.reports.replays import serialize_replay
from abcrl.reports.result import BrainResult
from abcrl.reports.tradeoff_plots import TradeoffPlot, plot_dial_tradeoff, plot_skill_tradeoff

_DEMONSTRATION_COLOUR = "#1d262d"


def write_report(evaluation: Evaluation, path: Path) -> None:
    sections = [_build_section(results) for results in evaluation.group_by_behavior().values()]
    page = render_page(
        "evaluation.html",
        evaluation=evaluation,
        sections=sections,
        export_directory=EXPORT_DIRECTORY,
    )
    write_atomically(path, page)


def _build_section(results: list[BrainResult]) -> dict[str, Any]:
    """Build the template context for the brains of one behavior."""
    first, plots = results[0], {}
    if any(result.results_by_dial for result in results):
        plots["dial"] = plot_dial_tradeoff(results)
    if any(result.results_by_skill for result in results):
        plots["skill"] = plot_skill_tradeoff(results)
    brains = [
        {
            "name": result.name,
            "colour": get_colour(index),
            "description": describe_brain(result),
            "sliders": _get_slider_indices(result),
            "has_personas": bool(result.brain.card and result.brain.card.personas),
            "personas": [
                {
                    "name": name,
                    "summary": entry.bot.comparison.test.format_summary()
                    if entry.bot.comparison
                    else "Not measured.",
                    "observations": _serialize_observations(entry.observations),
                }
                for name, entry in result.personas.items()
                if len(result.personas) > 1
            ],
            "has_headline": result in select_headline_results(results),
            "comparison": _serialize_comparison(result, results),
            "results": [
                _serialize_result(grid_result, result, plots) for grid_result in result.grid_results
            ],
        }
        for index, result in enumerate(results)
    ]
    jitter_title, controls = (
        get_jitter_metric(first).title,
        first.episodes.feature_extractor.controls,
    )
    return {
        "behavior": first.behavior,
        "descriptions": {title: get_metric_description(title) for title in (jitter_title, "Score")},
        "jitter_name": jitter_title.lower(),
        "brains": brains,
        "demonstrations": _serialize_demonstrations(first),
        "has_scene": bool(first.episodes.replay and first.episodes.replay.poses is not None),
        "plots": {name: plot.image_url for name, plot in plots.items()},
        "tables": [
            (table, get_row_descriptions([row[0] for row in table.rows]))
            for table in build_result_tables(results)
        ],
        "has_classifier_test": any(result.clip_comparison for result in results),
        "has_observations": any(result.observations for result in results),
        "persona_table": build_persona_table(results),
        "people_colour": _DEMONSTRATION_COLOUR,
        "hold_titles": [
            f"{control.name}: {state}" for control in controls for state in HOLD_STATES
        ],
        "bin_labels": BIN_LABELS,
        "decision_ms": round(1000 / first.episodes.settings.decision_rate),
        "curves": list(build_curve_panels({result.name: [result.curves] for result in results})),
    }


def _serialize_comparison(result: BrainResult, results: list[BrainResult]) -> dict[str, Any]:
    """Serialize the headline for every position of this brain's and its reference's sliders.

    `texts[i][j]` is (tradeoff, attribution) for `result.grid_results[i]` against the reference
    brain's j-th grid result. If `reference_index` is None, j is always 0.
    """
    reference = find_reference(result, results)
    reference_index, references = None, [reference]
    if reference and reference[1] in results and reference[1] is not result:
        name, other = reference
        reference_index = results.index(other)
        references = [(name, grid_result) for grid_result in other.grid_results]
    texts = [
        [
            (
                describe_tradeoff(grid_result, entry),
                describe_attribution(grid_result, result, entry),
            )
            for entry in references
        ]
        for grid_result in result.grid_results
    ]
    return {"reference_index": reference_index, "texts": texts}


def _get_slider_indices(result: BrainResult) -> dict[str, list[int]]:
    """Return each slider's indices into `result.grid_results`, in slider order.

    `result` itself, at index 0, is on both sliders.
    """
    sliders, grid_results = {}, result.grid_results
    for name, results_by_value, sort_key in (
        ("dial", result.results_by_dial, compute_initial_dial),
        ("skill", result.results_by_skill, lambda grid_result: grid_result.conditioning["skill"]),
    ):
        if results_by_value:
            ordered = sorted(dict.fromkeys([*results_by_value.values(), result]), key=sort_key)
            sliders[name] = list(map(grid_results.index, ordered))
    return sliders


def _serialize_result(
    grid_result: BrainResult,
    result: BrainResult,
    plots: dict[str, TradeoffPlot],
) -> dict[str, Any]:
    """Serialize `grid_result`, which is one of `result.grid_results`, for the page's script."""
    episodes, replay, rate = (
        grid_result.episodes,
        grid_result.episodes.replay,
        grid_result.episodes.settings.decision_rate,
    )
    assert replay is not None, "evaluate_brains was called with for_report=False"
    controls, serialized_replay = episodes.feature_extractor.controls, None
    if replay.scene is not None and replay.poses is not None:
        serialized_replay = serialize_replay(replay.scene, replay.poses, rate, replay.agents)
    traced_controls = [control for control in controls if control.is_turn or not serialized_replay]
    key_metrics = [grid_result.metrics["score"], get_jitter_metric(grid_result)]
    return {
        "conditioning": format_conditioning(grid_result),
        "slider_labels": _format_slider_labels(grid_result) if grid_result.conditioning else {},
        "export_instructions": build_export_instructions(grid_result)._asdict()
        if grid_result.conditioning
        else None,
        "classifier_summary": _describe_classifier_test(grid_result, result),
        "observations": _serialize_observations(grid_result.observations),
        "key_metrics": [[metric.title, *str(metric).split(" ", 1)] for metric in key_metrics],
        "cells": {
            table.title: {row[0]: row[-1] for row in table.rows}
            for table in build_result_tables([grid_result])
        },
        "marker_positions": {
            name: plot.marker_positions.get(grid_result) for name, plot in plots.items()
        },
        "rate": rate,
        "frame_count": len(replay.turns),
        "replay": serialized_replay,
        "traces": serialize_traces(episodes.trajectories[0], traced_controls)
        if episodes.trajectories
        else [],
        "hold_histograms": serialize_hold_histograms(episodes.trajectories, controls),
    }


def _serialize_observations(comparison: ObservationComparison | None) -> dict[str, Any] | None:
    if comparison is None:
        return None
    return {
        "differences": [entry._asdict() for entry in comparison.differences],
        "occupancy": comparison.occupancy._asdict() if comparison.occupancy else None,
        "axis_names": comparison.axis_names,
    }


def _describe_classifier_test(grid_result: BrainResult, result: BrainResult) -> str:
    if grid_result.clip_comparison:
        return grid_result.clip_comparison.test.format_summary()
    if result.clip_comparison and grid_result in result.results_by_skill.values():
        return (
            f"Measured only at skill {result.conditioning['skill']:g}. For this skill, "
            f"evaluate again with --skill {grid_result.conditioning['skill']:g}."
        )
    return "Not measured."


def _format_slider_labels(grid_result: BrainResult) -> dict[str, str]:
    """Return the text beside each slider, by slider name."""
    dial = f"{compute_initial_dial(grid_result):.2g}"
    labels = {
        "dial": dial if "dial" in grid_result.conditioning else f"about {dial}, following the score"
    }
    if handicap := get_handicap(grid_result):
        labels["skill"] = f"{handicap.skill:g}, reacting in {handicap.reaction_ms:.0f} ms"
    return labels


def _serialize_demonstrations(result: BrainResult) -> dict[str, Any] | None:
    """Serialize the profile's trajectories like a brain's result; the longest gives the traces."""
    profile, episodes = result.profile, result.episodes
    if not (profile and profile.tracks):
        return None
    longest = max(profile.tracks, key=lambda trajectory: trajectory.decision_count)
    serialized = {
        "rate": episodes.settings.decisions_per_second
        or profile.decisions_per_second
        or episodes.settings.decision_rate,
        "traces": serialize_traces(longest, episodes.feature_extractor.controls),
        "hold_histograms": serialize_hold_histograms(
            profile.tracks, episodes.feature_extractor.controls
        ),
    }
    return {
        "name": "People",
        "colour": _DEMONSTRATION_COLOUR,
        "source": profile.source,
        "result": serialized,
    }

"""Formats an evaluation as tables."""

from collections.abc import Iterator

from abcrl.metrics.bands import Band
from abcrl.reports.comparison import build_headlines
from abcrl.reports.evaluation import Evaluation
from abcrl.reports.human_figures import PlayFigures
from abcrl.reports.intervals import Estimate
from abcrl.reports.persona_tables import (
    CLASSIFIER_ACCURACY_TITLE,
    DISTANCE_TITLE,
    build_persona_table,
    format_figures,
)
from abcrl.reports.result import BrainResult
from abcrl.reports.tables import Table, print_table

IN_BAND_MARKER = " *"


def build_result_tables(results: list[BrainResult]) -> Iterator[Table]:
    """Yield the tables for the `results` of one behavior, with a column for each result."""
    first, names = results[0], [result.name for result in results]
    metric_columns = [dict(result.metrics) for result in results]
    if not first.episodes.settings.has_continuous_turn:  # only an analogue turn has a dead zone
        metric_columns[0].pop("jitter", None)
    rows = [
        [metric.title, *(str(column[name]) for column in metric_columns)]
        for name, metric in metric_columns[0].items()
    ]
    if any(result.clip_comparison for result in results):
        cells = [
            format_figures(PlayFigures(None, result.clip_comparison, None)) for result in results
        ]
        _, accuracies, distances, _ = zip(*cells, strict=True)
        rows[1:1] = [CLASSIFIER_ACCURACY_TITLE, *accuracies], [DISTANCE_TITLE, *distances]
    rows.append(["Episodes", *(f"{len(result.episodes):,}" for result in results)])
    if any(result.conditioning for result in results):
        rows.append(["Setting", *(format_conditioning(result) for result in results)])
    yield Table(first.behavior, "Means, with 95% intervals.", ["", *names], rows)

    comparison_columns = [result.feature_comparisons for result in results]
    if first.profile and comparison_columns[0]:
        rows = [
            [name, _format_band(comparison.human)]
            + [
                _format_band(column[name].bot) + IN_BAND_MARKER * column[name].is_in_band
                for column in comparison_columns
            ]
            for name, comparison in comparison_columns[0].items()
        ]
        in_band_counts = [
            sum(comparison.is_in_band for comparison in column.values())
            for column in comparison_columns
        ]
        rows.append(["In the band", "", *(f"{count} of {len(rows)}" for count in in_band_counts)])
        yield Table(
            f"Against play by {first.profile.source}",
            f"Mean ± SD, in the profile's units.{IN_BAND_MARKER} marks a mean inside the band.",
            ["", "Band", *names],
            rows,
        )

    if statistic_names := sorted({name for result in results for name in result.statistics}):
        yield Table(
            "The game's own statistics",
            "What it gave StatsRecorder.Add while each brain played, combined as it asked.",
            ["", *names],
            [
                [name, *(_format_statistic(result, name) for result in results)]
                for name in statistic_names
            ],
        )


def _format_statistic(result: BrainResult, name: str) -> str:
    return (
        Estimate(result.statistics[name], None).format_interval()
        if name in result.statistics
        else "–"
    )


def format_conditioning(result: BrainResult) -> str:
    parts = [f"{name} {value:.3g}" for name, value in result.conditioning.items()]
    return ", ".join(parts + [f"as {result.persona}"] * bool(result.persona))


def _format_band(band: Band) -> str:
    return Estimate(band.mean, band.sd).format_interval(4 if abs(band.mean) < 10 else 0)


def print_evaluation(evaluation: Evaluation) -> None:
    for results in evaluation.group_by_behavior().values():
        for table in build_result_tables(results):
            print_table(table)
        if persona_table := build_persona_table(results):
            print_table(persona_table)
        for sentence in build_headlines(results):
            print(sentence)
        for result in results:
            if result.clip_comparison:
                print(f"{result.name}: {result.clip_comparison.test.format_summary()}")
            if result.observations and result.observations.differences:
                print(f"{result.name}: {result.observations.format_summary()}")
    for note in evaluation.notes:
        print(note)

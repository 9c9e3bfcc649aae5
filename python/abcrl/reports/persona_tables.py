"""The table of each persona's bot beside the person."""

from abcrl.reports.human_figures import PERSONA_METRICS, PlayFigures, compute_mean_figures
from abcrl.reports.intervals import Estimate
from abcrl.reports.result import BrainResult
from abcrl.reports.tables import Table

CLASSIFIER_ACCURACY_TITLE, DISTANCE_TITLE = "Told apart", "Distance from people"
_HEADER = ["Person", "Play by", "Score", CLASSIFIER_ACCURACY_TITLE, "Distance", "Taken for them"]
_CAPTION = (
    "Each row is measured against that person's recordings, and “themselves” against their own "
    "other ones. A convincing bot reads like that row."
)
_MISSING = "–"


def build_persona_table(results: list[BrainResult]) -> Table | None:
    """A group of rows for each person: every brain, the person, and the other people."""
    groups: dict[str, list[tuple[str, PlayFigures]]] = {}
    for name, first in results[0].personas.items():
        groups[name] = [(result.name, result.personas[name].bot) for result in results]
        groups[name].append(("themselves", first.person))
        groups[name] += [("other people", first.others)] if first.others else []
    rows = [
        [name * (index == 0), player, *format_figures(figures)]
        for name, group in groups.items()
        for index, (player, figures) in enumerate(group)
    ]
    if len(groups) > 1:
        for index, entries in enumerate(zip(*groups.values(), strict=True)):
            means = compute_mean_figures([figures for _, figures in entries])
            label = f"Mean of {len(groups)}" * (index == 0)
            rows.append([label, entries[0][0], *_format_means(means)])
    column_count = len(_HEADER) - all(row[-1] == _MISSING for row in rows)
    header, *rows = (row[:column_count] for row in [_HEADER, *rows])
    return Table("Beside each person", _CAPTION, header, rows) if rows else None


def format_figures(figures: PlayFigures) -> list[str]:
    """One cell for each of the PERSONA_METRICS, with its interval if it has one."""
    score, accuracy, distance, identified = _format_means(figures.means)
    if figures.score:
        score = figures.score.format_interval()
    if figures.comparison:
        test, estimate = figures.comparison
        accuracy += f" ({test.low:.0%} to {test.high:.0%})"
        distance = Estimate(estimate.mean, estimate.high - estimate.mean).format_interval(2)
    return [score, accuracy, distance, identified]


def _format_means(means: dict[str, float]) -> list[str]:
    formats = [
        lambda score: Estimate(score, None).format_interval(),
        *(pattern.format for pattern in ("{:.0%}", "{:.2f}", "{:.0%}")),
    ]
    return [
        format_value(means[name]) if name in means else _MISSING
        for name, format_value in zip(PERSONA_METRICS, formats, strict=True)
    ]

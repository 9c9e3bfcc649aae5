"""A sweep's results as tables: metrics per variant over its seeds, and per seed."""

import statistics
from collections.abc import Callable
from typing import Any

import attr

from abcrl.reports.intervals import Estimate
from abcrl.reports.tables import escape_markdown, format_markdown_table
from abcrl.sweeps.rows import RELATIVE_METRICS, VariantRow, rank_variants
from abcrl.sweeps.runner import Run

Cells = list[list[str]]  # the header, and then the rows


@attr.s(auto_attribs=True, kw_only=True)
class Summary:
    runs: list[Run]
    baseline: str | None
    rows: list[VariantRow] = attr.ib(init=False)

    def __attrs_post_init__(self) -> None:
        rows: dict[tuple[str, str, str], VariantRow] = {}
        for run in self.runs:
            game, variant = run.job.game, run.job.variant
            for behavior, result in (run.result.behaviors if run.result else {}).items():
                new_row = VariantRow(
                    game=game, behavior=behavior, variant=variant, rate_unit=result.rate_unit
                )
                row = rows.setdefault((game, behavior, variant), new_row)
                row.runs.append(run)
                row.results_by_seed[run.job.seed] = result
        for row in rows.values():
            if baseline := rows.get((row.game, row.behavior, self.baseline or "")):
                row.compare_with_baseline(baseline)
        order = list(dict.fromkeys((run.job.game, run.job.variant) for run in self.runs))
        self.rows = sorted(rows.values(), key=lambda row: order.index((row.game, row.variant)))

    @property
    def failures(self) -> list[str]:
        return [run.failure_message for run in self.runs if run.result is None]

    def group_rows(self) -> dict[str, list[VariantRow]]:
        """The rows of each game, or of each behavior where a game has several."""
        sections: dict[str, list[VariantRow]] = {}
        for row in self.rows:
            has_many_behaviors = (
                len({other.behavior for other in self.rows if other.game == row.game}) > 1
            )
            title = f"{row.game}, {row.behavior}" if has_many_behaviors else row.game
            sections.setdefault(title, []).append(row)
        return sections

    def build_notes(self, rows: list[VariantRow]) -> list[str]:
        """Caveats for the metrics of one section's `rows`."""
        results = [(row.variant, result) for row in rows for result in row.results_by_seed.values()]
        notes = [
            f"Episodes that went on were scored every {result.score_window:,} decisions."
            for _, result in results
            if result.score_window
        ]
        has_same_lessons = len({result.lessons for _, result in results}) == 1
        notes += [
            f"{'Every variant' if has_same_lessons else variant} was scored with the last "
            f"environment_parameters of its config: {result.lessons}."
            for variant, result in results
            if result.lessons
        ]
        random_scores = [
            result.random_score for _, result in results if result.random_score is not None
        ]
        if random_scores and has_same_lessons:
            random_score = Estimate(statistics.fmean(random_scores), None)
            notes.append(f"Random actions score {random_score.format_interval()}.")
        compared = [row for row in rows if row.variant != self.baseline]
        if len(compared) < len(rows) and any(
            name in row.metrics and name not in row.relative
            for row in compared
            for name in RELATIVE_METRICS
        ):
            notes.append(
                f"A percentage of {self.baseline}'s figure is left out where that figure is not "
                "clearly above 0, or where the seeds vary too much to give one."
            )
        return list(dict.fromkeys(notes))

    def build_table(self) -> Cells:
        units = {row.rate_unit for row in self.rows}
        columns: dict[str, tuple[str, int | None]] = {"score": ("Score", None)}
        if any("circles" in row.metrics for row in self.rows):
            columns["circles"] = "Circles a minute", 2
        columns["shaking"] = "Shaking", 3
        columns["spins"] = f"Spins {next(iter(units))}" if len(units) == 1 else "Spins", 2
        relative = RELATIVE_METRICS if self.baseline else ()
        header = ["Game", "Variant", "Seeds", *(title for title, _ in columns.values())]
        table = [header + [f"{name.title()}, % of {self.baseline}" for name in relative]]
        for title, rows in self.group_rows().items():
            for row in rows:
                metrics = row.metrics
                cells = [title, row.variant, str(len(row.runs))]
                cells += [
                    _format_estimate(metrics.get(name), decimals)
                    for name, (_, decimals) in columns.items()
                ]
                if len(units) > 1 and "spins" in metrics:
                    cells[-1] += f" {row.rate_unit}"
                ratios = {} if row.variant == self.baseline else row.relative
                table.append(
                    cells + [_format_estimate(ratios.get(name), 0, 100) for name in relative]
                )
        return table

    def markdown(self, format_cell: Callable[[str], str] = escape_markdown) -> str:
        """Every name and sentence passes through `format_cell`."""
        header, *lines = self.build_table()
        parts = [format_markdown_table(header, lines, format_cell)]
        for title, rows in self.group_rows().items():
            sentences = [ranking.sentence for ranking in rank_variants(rows)]
            sentences += build_warnings(rows) + self.build_notes(rows)
            parts.append(f"## {format_cell(title)}\n")
            parts += ["".join(f"- {format_cell(sentence)}\n" for sentence in sentences)]
            if controls := build_controls_table(rows):
                parts.append(format_markdown_table(controls[0], controls[1:], format_cell))
            header, *lines = build_seeds_table(rows)
            seeds = "".join(_format_seed_line(header, cells, format_cell) for cells in lines)
            parts += ["Each seed, and its brain:\n", seeds]
        return "\n".join(filter(None, parts))

    def as_dict(self) -> dict[str, Any]:
        sections = self.group_rows().items()
        return {
            "baseline": self.baseline,
            "rows": [row.as_dict() for row in self.rows],
            "leads": [
                {"game": rows[0].game, "behavior": rows[0].behavior, **attr.asdict(ranking)}
                for _, rows in sections
                for ranking in rank_variants(rows)
            ],
            "notes": [
                f"{title}: {note}"
                for title, rows in sections
                for note in build_warnings(rows) + self.build_notes(rows)
            ],
            "failures": self.failures,
        }


def build_warnings(rows: list[VariantRow]) -> list[str]:
    """A warning for each variant whose mean score, or any seed's, is near a random policy's."""
    warnings = []
    for row in rows:
        weak_seeds = [seed for seed in row.results_by_seed if not row.beats_random_policy([seed])]
        if not row.is_better_than_random:
            scope = ""
        elif weak_seeds:
            scope = f" with seed {' or '.join(map(str, weak_seeds))}"
        else:
            continue
        warnings.append(
            f"{row.variant} does not score clearly more than random actions{scope}, so its figures "
            "may not describe a trained bot. Train for longer, or with more seeds."
        )
    return warnings


def build_controls_table(rows: list[VariantRow]) -> Cells:
    """Each control's measures and each cost, with a column for each variant. It may be empty."""
    titles = {
        name: title
        for row in rows
        for result in row.results_by_seed.values()
        for name, title in result.titles.items()
    }
    metrics = [row.metrics for row in rows]
    lines = [
        [title, *(_format_estimate(row_metrics.get(name)) for row_metrics in metrics)]
        for name, title in titles.items()
    ]
    return [["Measure", *(row.variant for row in rows)], *lines] if lines else []


def build_seeds_table(rows: list[VariantRow]) -> Cells:
    titles = {"score": "Score", "circles": "Circles a minute", "shaking": "Shaking"}
    titles = {
        name: title for name, title in titles.items() if all(name in row.metrics for row in rows)
    }
    table = [["Variant", "Seed", *titles.values(), "Brain"]]
    for row in rows:
        for run in row.runs:
            metrics = row.results_by_seed[run.job.seed].figures
            cells = [Estimate(metrics[name], None).format_interval() for name in titles]
            table.append([row.variant, str(run.job.seed), *cells, str(row.get_brain_path(run))])
    return table


def _format_estimate(value: Estimate | None, decimals: int | None = None, scale: float = 1) -> str:
    if value is None:
        return "–"
    scaled = Estimate(value.mean * scale, value.margin and value.margin * scale)
    return scaled.format_interval(decimals)


def _format_seed_line(
    header: list[str], cells: list[str], format_cell: Callable[[str], str]
) -> str:
    """The path is formatted as code, so that it can be copied without escapes."""
    variant, *metrics, path = cells
    labelled_cells = (
        f"{title.lower()} {cell}" for title, cell in zip(header[1:], metrics, strict=False)
    )
    code = format_cell(path) if set(path) & set("`\r\n") else f"`{path}`"
    return f"- {format_cell(variant)}, {', '.join(labelled_cells)}: {code}\n"

"""A sweep's table and mean training curves, as an HTML page and as separate files."""

import json
from collections import Counter
from pathlib import Path

import numpy as np

from abcrl.files import write_atomically
from abcrl.metrics.curves import CUMULATIVE_REWARD_TAG, Curve, get_score_curve, read_curves
from abcrl.onnx_models.card import read_card
from abcrl.onnx_models.loading import read_model
from abcrl.reports.curves import (
    CIRCLES_TAG,
    SHAKING_TAG,
    rescale_to_window,
    select_default_dial_curves,
)
from abcrl.reports.pages import render_page
from abcrl.reports.plots import (
    EVALUATION_PREFIX,
    MAX_SPARSE_POINTS,
    CurvesByLabel,
    build_curve_panels,
    plot_curves,
)
from abcrl.sweeps.jobs import make_slug
from abcrl.sweeps.rows import VariantRow, rank_variants
from abcrl.sweeps.runner import Run
from abcrl.sweeps.summary import Summary, build_controls_table, build_seeds_table, build_warnings

REPORT_FILES = TABLE_FILE, SUMMARY_FILE, REPORT_FILE = "table.md", "summary.json", "report.html"
_TAGS_BY_METRIC = {"score": CUMULATIVE_REWARD_TAG, "shaking": SHAKING_TAG, "circles": CIRCLES_TAG}


def write_report(summary: Summary, output_directory: Path) -> None:
    """Writes report.html, table.md, summary.json, and curves-GAME.png (then _2...) of each game."""
    sections = []
    table = summary.build_table()
    name_counts: Counter[str] = Counter()
    for title, rows in summary.group_rows().items():
        curves = {row.variant: [_read_run_curves(row, run) for run in row.runs] for row in rows}
        for image in plot_curves(curves):
            name = make_slug(title)
            name_counts[name] += 1
            suffix = f"_{name_counts[name]}" if name_counts[name] > 1 else ""
            write_atomically(output_directory / f"curves-{name}{suffix}.png", image)
        sections.append(
            {
                "title": title,
                "leads": [ranking.sentence for ranking in rank_variants(rows)],
                "warnings": build_warnings(rows),
                "notes": summary.build_notes(rows),
                "figures": [line[1:] for line in table if line is table[0] or line[0] == title],
                "controls": build_controls_table(rows),
                "seeds": build_seeds_table(rows),
                "curves": list(build_curve_panels(curves)),
                "sparse_curves": _describe_sparse_curves(curves),
            }
        )
    write_atomically(output_directory / TABLE_FILE, summary.markdown().encode())
    write_atomically(
        output_directory / SUMMARY_FILE, json.dumps(summary.as_dict(), indent=2).encode()
    )
    page = render_page(
        "sweep.html", name=output_directory.resolve().name, summary=summary, sections=sections
    )
    write_atomically(output_directory / REPORT_FILE, page)


def _read_run_curves(row: VariantRow, run: Run) -> dict[str, Curve]:
    """The run's curves at its brain's dial, plus its evaluated metrics at its last logged step.

    In endless episodes, scores are rescaled from the run's window to the evaluation's.
    """
    result, brain = row.results_by_seed[run.job.seed], row.get_brain_path(run)
    curves = select_default_dial_curves(read_curves(_find_log_directory(run, row.behavior)))
    if not curves:
        return {}
    window = result.score_window
    card = read_card(read_model(brain), str(brain)) if window and brain.is_file() else None
    last_step = max(curve.steps[-1] for curve in curves.values())
    return rescale_to_window(curves, card, window) | {
        EVALUATION_PREFIX + tag: Curve(np.array([last_step]), np.array([result.figures[metric]]))
        for metric, tag in _TAGS_BY_METRIC.items()
        if metric in result.figures
    }


def _describe_sparse_curves(curves_by_variant: CurvesByLabel) -> str:
    """Why some score curves have few points, whatever `summary_freq` is. Empty if none has."""
    descriptions = []
    for variant, seed_curves in curves_by_variant.items():
        scores = [get_score_curve(curves) for curves in seed_curves if curves]
        point_counts = [len(score.steps) if score else 0 for score in scores]
        if point_counts and min(point_counts) <= MAX_SPARSE_POINTS:
            descriptions.append(f"{variant} ({min(point_counts)})")
    if not descriptions:
        return ""
    return (
        "The score is logged only when episodes end, so it has few points for "
        f"{', '.join(descriptions)}. For more, raise max_steps or lower areas."
    )


def _find_log_directory(run: Run, behavior: str) -> Path:
    """A Gymnasium game trains under the name of the config's only behavior, if it has one."""
    if (run.directory / behavior).is_dir():
        return run.directory / behavior
    return run.directory / next(iter(run.job.config["behaviors"]), behavior)

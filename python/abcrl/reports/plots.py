"""Shared Matplotlib style, PNG and SVG rendering, and training-curve plots."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from rich.cells import cell_len

from abcrl.metrics.curves import CUMULATIVE_REWARD_TAG, Curve, get_score_curve
from abcrl.reports.curves import CIRCLES_TAG, DIAL_TAG, LAMBDA_TAG, SHAKING_TAG, SPINNING_TAG
from abcrl.reports.fonts import assign_fallback_fonts

COLOURS = ["#d9662b", "#1b8a7a", "#5563c9", "#b4478f", "#8a8a1e", "#2f9bd0", "#7b5b45", "#666f78"]
_STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3ab",
    "axes.grid": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "grid.color": "#e8ebee",
    "font.size": 9.5,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a run's name must not start mathtext
    "svg.fonttype": "none",  # keep <text> elements, which a browser renders in any script
    "svg.hashsalt": "abcrl",
}
_CURVE_TITLES = {
    CUMULATIVE_REWARD_TAG: "Score",
    SHAKING_TAG: "Shaking",
    CIRCLES_TAG: "Circles a minute",
    SPINNING_TAG: "Spins a decision",
    LAMBDA_TAG: "Weight Λ",
    DIAL_TAG: "Dial",
}
EVALUATION_PREFIX = "Evaluation/"  # before a tag: one point, with the final brain's evaluated value
MAX_SPARSE_POINTS = 12  # a curve with no more points than this shows each as a dot
PANEL_INCHES = 3.4, 2.5  # fits a phone's screen without scaling the text down
_LEGEND_HANDLE_WIDTH, _LEGEND_CHARACTER_WIDTH, _LEGEND_ROW_HEIGHT = 0.65, 0.08, 0.21  # inches

CurvesByLabel = Mapping[str, Sequence[Mapping[str, Curve]]]  # by label: each run's curves, by tag


def get_colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


@contextmanager
def create_figure(width: float, height: float) -> Iterator[Figure]:
    """Yield a figure in the reports' style, sized in inches. Render it inside the context."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((width, height), layout="constrained")


def render_png(figure: Figure) -> bytes:
    """Render with installed fonts. Cursive and right-to-left scripts need `render_svg`."""
    assign_fallback_fonts(figure)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    return image.getvalue()


def render_svg(figure: Figure) -> bytes:
    """Render for an HTML page, where the browser draws the text."""
    image = io.BytesIO()
    figure.savefig(
        image, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return image.getvalue()


def encode_data_url(image: bytes) -> str:
    subtype = "png" if image.startswith(b"\x89PNG") else "svg+xml"
    return f"data:image/{subtype};base64,{base64.b64encode(image).decode()}"


def plot_curves(runs: CurvesByLabel, render: Callable[[Figure], bytes] = render_png) -> list[bytes]:
    """Plot each label's mean and range over its runs, in as many images as keep colours unique."""
    return [_plot_curve_group(group, tags, render) for group, tags in _group_runs(runs)]


def build_curve_panels(runs: CurvesByLabel) -> Iterator[dict[str, Any]]:
    """Yield a legend and one small image per curve, for each group of len(COLOURS) labels."""

    def render_panel(figure: Figure) -> bytes:
        figure.legends.clear()
        figure.set_size_inches(*PANEL_INCHES)
        return render_svg(figure)

    for group, tags in _group_runs(runs):
        images = [_plot_curve_group(group, [tag], render_panel) for tag in tags]
        legend = list(zip(group, COLOURS, strict=False))
        yield {"legend": legend, "image_urls": list(map(encode_data_url, images))}


def _group_runs(runs: CurvesByLabel) -> Iterator[tuple[CurvesByLabel, list[str]]]:
    """Yield groups of up to len(COLOURS) labels that have curves, with the tags to plot."""
    labels = list(runs)
    for start in range(0, len(labels), len(COLOURS)):
        group = {
            label: list(map(_add_score_curve, runs[label]))
            for label in labels[start : start + len(COLOURS)]
        }
        logged_tags = {
            tag.removeprefix(EVALUATION_PREFIX)
            for seed_runs in group.values()
            for run in seed_runs
            for tag in run
        }
        if tags := [tag for tag in _CURVE_TITLES if tag in logged_tags]:
            yield group, tags


def _plot_curve_group(
    runs: CurvesByLabel, tags: list[str], render: Callable[[Figure], bytes]
) -> bytes:
    with create_figure(max(6, 2.9 * len(tags)), 2.9) as figure:
        handles: dict[str, Artist] = {}
        for axes, tag in zip(figure.subplots(1, len(tags), squeeze=False)[0], tags, strict=True):
            for index, (label, seed_runs) in enumerate(runs.items()):
                for series_tag in (tag, EVALUATION_PREFIX + tag):
                    if curves := [run[series_tag] for run in seed_runs if series_tag in run]:
                        line = _draw_curves(axes, curves, get_colour(index), series_tag != tag)
                        handles.setdefault(label, line)
            axes.set(title=_CURVE_TITLES[tag], xlabel="Steps")
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        add_legend(figure, handles)
        return render(figure)


def _draw_curves(axes: Axes, curves: list[Curve], colour: str, is_evaluation: bool) -> Artist:
    """Draw the mean and range of `curves`, and return the mean's line."""
    steps = min(curves, key=lambda curve: curve.steps[-1]).steps
    values = np.array([np.interp(steps, *curve) for curve in curves])
    low, mean, high = values.min(axis=0), values.mean(axis=0), values.max(axis=0)
    if is_evaluation:
        axes.vlines(steps, low, high, color=colour, alpha=0.4)
        return axes.plot(steps, mean, "D", color=colour, markeredgecolor="white", zorder=3)[0]
    axes.fill_between(steps, low, high, color=colour, alpha=0.15, lw=0)
    marker = "o" if len(steps) <= MAX_SPARSE_POINTS else ""
    return axes.plot(steps, mean, color=colour, marker=marker, markersize=3.5)[0]


def add_legend(figure: Figure, handles: Mapping[str, Artist]) -> None:
    """Add a legend below the axes, in as many columns as fit, and enlarge `figure` to hold it."""
    width, height = figure.get_size_inches()
    # Matplotlib underestimates the width of East Asian characters, so pad by one space for each.
    names = [name + "\N{EN SPACE}" * max(0, cell_len(name) - len(name)) for name in handles]
    column_width = _LEGEND_HANDLE_WIDTH + _LEGEND_CHARACTER_WIDTH * max(map(cell_len, handles))
    column_count = max(1, int(width / column_width))
    row_count = math.ceil(len(handles) / column_count)
    figure.set_size_inches(max(width, column_width), height + _LEGEND_ROW_HEIGHT * row_count)
    figure.legend(handles.values(), names, loc="outside lower center", ncols=column_count)


def _add_score_curve(run: Mapping[str, Curve]) -> Mapping[str, Curve]:
    score = get_score_curve(run)
    return {**run, CUMULATIVE_REWARD_TAG: score} if score else run

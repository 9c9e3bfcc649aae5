"""Plots of the score over the dial grid and over the skill grid."""

from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from abcrl.reports.comparison import get_jitter_metric
from abcrl.reports.intervals import Estimate
from abcrl.reports.plots import PANEL_INCHES, create_figure, encode_data_url, get_colour, render_svg
from abcrl.reports.result import BrainResult

_Points = dict[BrainResult, tuple[float, float]]


class TradeoffPlot(NamedTuple):
    image_url: str  # a data URL
    marker_positions: dict[BrainResult, list[float]]  # [left, top], in per cent of the image


def plot_dial_tradeoff(results: list[BrainResult]) -> TradeoffPlot:
    """Plot the score against the jitter metric. A diamond marks each of `results` itself."""
    with create_figure(*PANEL_INCHES) as figure:
        axes = figure.subplots()
        points: _Points = {}
        for index, result in enumerate(results):
            x_estimates = {
                grid_result: get_jitter_metric(grid_result).value
                for grid_result in [*result.results_by_dial.values(), result]
            }
            points |= _draw_series(
                axes, x_estimates, result, result.results_by_dial, get_colour(index)
            )
            for dial in {0.0, 1.0} & result.results_by_dial.keys():
                point = points[result.results_by_dial[dial]]
                axes.annotate(f"{dial:g}", point, (7, -12), textcoords="offset points")
        axes.margins(0.1)
        axes.set(xlabel=get_jitter_metric(results[0]).title, xlim=(0, None))
        return _finalize_plot(figure, axes, points)


def plot_skill_tradeoff(results: list[BrainResult]) -> TradeoffPlot:
    """Plot the score against the skill. A brain with no skill input is a horizontal line."""
    with create_figure(*PANEL_INCHES) as figure:
        axes = figure.subplots()
        points: _Points = {}
        for index, result in enumerate(results):
            if results_by_value := result.results_by_skill:
                x_estimates = {
                    grid_result: Estimate(grid_result.conditioning["skill"], None)
                    for grid_result in [*results_by_value.values(), result]
                }
                points |= _draw_series(
                    axes, x_estimates, result, results_by_value, get_colour(index)
                )
            else:
                axes.axhline(result.metrics["score"].value.mean, color=get_colour(index), ls="--")
        axes.margins(0.1)
        axes.set(xlabel="Skill", xticks=[0, 0.25, 0.5, 0.75, 1])
        return _finalize_plot(figure, axes, points)


def _draw_series(
    axes: Axes,
    x_estimates: dict[BrainResult, Estimate],
    main_result: BrainResult,
    results_by_value: dict[float, BrainResult],
    colour: str,
) -> _Points:
    points = {}
    for grid_result, x in x_estimates.items():
        y = grid_result.metrics["score"].value
        points[grid_result] = x.mean, y.mean
        shape, fill = ("D", colour) if grid_result is main_result else ("o", "white")
        axes.errorbar(
            x.mean, y.mean, y.margin, x.margin, shape, color=colour, mfc=fill, ms=5, elinewidth=0.6
        )
    axes.plot(
        *zip(*(points[grid_result] for grid_result in results_by_value.values()), strict=True),
        color=colour,
        zorder=1,
    )
    return points


def _finalize_plot(figure: Figure, axes: Axes, points: _Points) -> TradeoffPlot:
    axes.set_ylabel("Score")
    image = render_svg(figure)  # runs the layout, which the transform below depends on
    data_to_figure = axes.transData + figure.transFigure.inverted()
    positions = {
        grid_result: data_to_figure.transform(point) * 100 for grid_result, point in points.items()
    }
    return TradeoffPlot(
        encode_data_url(image),
        {grid_result: [x, 100 - y] for grid_result, (x, y) in positions.items()},
    )

"""Histograms of how many decisions each control is held, and released."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from abcrl.humans.holds import compute_hold_lengths
from abcrl.reports import plots
from abcrl.reports.tables import Table
from abcrl.specs.controls import Control
from abcrl.specs.trajectories import ActionTrajectory

_BIN_EDGES = [1, 2, 3, 5, 9, 17, 33]  # each bin's lower edge, in decisions
BIN_LABELS = ["1", "2", "3-4", "5-8", "9-16", "17-32", "33+"]
HOLD_STATES = ("held", "let go")
_MAX_BAR_LENGTH = 20  # characters at 100%


def plot_hold_lengths(
    players: Mapping[str, list[ActionTrajectory]],
    controls: list[Control],
    rate: float,
    render: Callable[[Figure], bytes] = plots.render_svg,
) -> bytes:
    """Plot a row for each control and a line for each player. `rate` is in decisions per second."""
    with plots.create_figure(5.6, 0.4 + 1.6 * len(controls)) as figure:
        grid, lines = figure.subplots(len(controls), 2, squeeze=False, sharey="row"), {}
        for row, control in zip(grid, controls, strict=True):
            for index, (name, trajectories) in enumerate(players.items()):
                for axes, lengths in zip(
                    row, compute_hold_lengths(control, trajectories), strict=True
                ):
                    (lines[name],) = axes.plot(
                        compute_hold_histogram(lengths),
                        "o-",
                        color=plots.get_colour(index),
                        markersize=3.5,
                    )
            for axes, state in zip(row, HOLD_STATES, strict=True):
                axes.set(title=f"{control.name}: {state}", xlim=(-0.3, len(BIN_LABELS) - 0.7))
                axes.set_xticks(range(len(BIN_LABELS)), BIN_LABELS, fontsize=8)
                if not any(np.isfinite(line.get_ydata()).any() for line in axes.lines):
                    axes.text(0.5, 0.5, "never", ha="center", transform=axes.transAxes)
            row[0].set(ylim=(0, None), ylabel="Share")
            row[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        for axes in grid[-1]:
            axes.set_xlabel(f"Decisions, of {1000 / rate:.0f} ms each")
        plots.add_legend(figure, lines)
        return render(figure)


def build_hold_table(trajectories: list[ActionTrajectory], controls: list[Control]) -> Table:
    """Tabulate one player's histograms, with text bars."""
    header, columns = ["Decisions"], [[*BIN_LABELS, "Times"]]
    for control in controls:
        for state, lengths in zip(
            HOLD_STATES, compute_hold_lengths(control, trajectories), strict=True
        ):
            fractions = np.nan_to_num(compute_hold_histogram(lengths))
            bars = [
                f"{'#' * round(fraction * _MAX_BAR_LENGTH)} {fraction:4.0%}"
                for fraction in fractions
            ]
            header.append(f"{control.name}: {state}")
            columns.append([*bars, f"{len(lengths):,}"])
    caption = "For how many decisions each control is held one way, and let go."
    return Table("Hold lengths", caption, header, list(map(list, zip(*columns, strict=True))))


def compute_hold_histogram(lengths: np.ndarray) -> np.ndarray:
    """Return the fraction of `lengths` in each of the `BIN_LABELS`; NaN if `lengths` is empty."""
    return np.histogram(lengths, [*_BIN_EDGES, np.inf])[0] / (len(lengths) or np.nan)

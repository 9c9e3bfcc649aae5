"""The people's cursor paths beside their personas'."""

from pathlib import Path

import numpy as np
from benchmarks.pointing.bots import BotResult
from benchmarks.pointing.features import convert_to_pixels
from benchmarks.pointing.people import HELD_OUT_BLOCKS, Trajectory, read_blocks
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from abcrl.games.pointing import rules

PLOTTED_STEPS = slice(200, 360)  # 8 s, starting 10 s into a block or an episode
PEOPLE_PER_ROW = 4
HUMAN_COLOUR, BOT_COLOUR = "#1f6fb2", "#d9581f"


def plot_paths(results: dict[int, BotResult], path: Path) -> None:
    """Draw each person's first held-out block above their persona's first episode."""
    row_count = 2 * -(-len(results) // PEOPLE_PER_ROW)
    figure = Figure((3.2 * PEOPLE_PER_ROW, 2.05 * row_count + 0.3), layout="constrained")
    figure.supxlabel(
        "8 s of the cursor on the whole screen. A dot is a decision, and a ring a click.",
        fontsize=10,
    )
    grid = figure.add_gridspec(row_count, PEOPLE_PER_ROW)
    for index, (person, result) in enumerate(results.items()):
        row, column = divmod(index, PEOPLE_PER_ROW)
        human_axes, bot_axes = (figure.add_subplot(grid[2 * row + step, column]) for step in (0, 1))
        human_trajectory = read_blocks(person, HELD_OUT_BLOCKS)[0].trajectory
        _draw_path(human_axes, human_trajectory, f"Person {person}", HUMAN_COLOUR)
        _draw_path(bot_axes, result.trajectories[0], f"Bot as person {person}", BOT_COLOUR)
    figure.savefig(path, dpi=90)


def _draw_path(axes: Axes, trajectory: Trajectory, title: str, colour: str) -> None:
    cursor = convert_to_pixels(trajectory.observations[1:][PLOTTED_STEPS])[0]  # after each move
    clicked = cursor[np.flatnonzero(trajectory.clicks[PLOTTED_STEPS])]
    axes.plot(cursor.real, cursor.imag, ".-", color=colour, linewidth=0.7, markersize=2.5)
    axes.plot(clicked.real, clicked.imag, "o", color="black", fillstyle="none", markersize=6)
    width, height = rules.SCREEN_SIZE
    axes.set(xlim=(0, width), ylim=(height, 0), aspect="equal", xticks=[], yticks=[])
    axes.set_title(title, fontsize=10)

"""A static plot of agents' paths and turns."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from abcrl.errors import InputError
from abcrl.files import write_atomically
from abcrl.play.episodes import Replay
from abcrl.reports.plots import create_figure, render_png

_PATH_COLOUR, REVERSAL_COLOUR = "#f4f1ea", "#ff5d52"
_MAX_REVERSAL_GAP = 2  # decisions between two opposite turns


def save_trajectory_plot(replays: Mapping[str, Replay], path: Path, decisions: int = 200) -> None:
    """Save a PNG of the first `decisions` steps of each replay, side by side under their titles.

    A short line shows the heading at each decision, and the turns are plotted below.
    """
    with create_figure(4.2 * len(replays), 5.5) as figure:
        grid = figure.subplots(2, len(replays), squeeze=False, height_ratios=[5, 1], sharey="row")
        for (path_axes, turn_axes), (title, replay) in zip(grid.T, replays.items(), strict=True):
            turns = replay.turns[:decisions]
            is_reversal = find_quick_reversals(turns)
            _draw_path(path_axes, replay, is_reversal)
            path_axes.set_title(title)
            turn_axes.bar(
                range(len(turns)), turns, 1, color=np.where(is_reversal, REVERSAL_COLOUR, "#66727c")
            )
            turn_axes.set(xlabel="Decisions (red: a quick turn back)", xlim=(0, decisions))
            turn_axes.grid(False)
        grid[1, 0].set_ylabel("Turn (°)")
        write_atomically(path, render_png(figure))


def find_quick_reversals(turns: np.ndarray) -> np.ndarray:
    """Return a mask [decisions] of the `turns` that reverse one within _MAX_REVERSAL_GAP."""
    turn_indices = np.flatnonzero(turns)
    is_quick_reversal = (turns[turn_indices[1:]] * turns[turn_indices[:-1]] < 0) & (
        np.diff(turn_indices) <= _MAX_REVERSAL_GAP
    )
    return np.isin(np.arange(len(turns)), turn_indices[1:][is_quick_reversal])


def _draw_path(axes: Axes, replay: Replay, is_reversal: np.ndarray) -> None:
    if replay.scene is None or replay.poses is None:
        raise InputError("The replay has no poses. Only built-in games report agent positions.")
    left, bottom, right, top = replay.scene.bounds
    for sprite_index, x, y, _ in replay.poses[0, replay.agents :]:
        if sprite_index >= 0:
            sprite = replay.scene.sprites[int(sprite_index)]
            marker_size = 280 * sprite.width / (right - left)
            axes.plot(x, y, "o", color=sprite.colour, markersize=marker_size, alpha=0.3, mew=0)
    _, x, y, heading = replay.poses[: len(is_reversal), 0].T
    heading_vector = (right - left) / 28 * np.exp(1j * np.radians(heading))
    follows_reversal = np.append(False, is_reversal[:-1])  # pose t results from turn t - 1
    for mask, colour in ((~follows_reversal, _PATH_COLOUR), (follows_reversal, REVERSAL_COLOUR)):
        endpoints = (
            [x[mask], (x + heading_vector.real)[mask]],
            [y[mask], (y + heading_vector.imag)[mask]],
        )
        axes.plot(*endpoints, color=colour, linewidth=1.1)
    axes.plot(x, y, color=_PATH_COLOUR, linewidth=0.6, alpha=0.6)
    axes.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[], aspect="equal")
    axes.set_facecolor(replay.scene.background)
    axes.spines[:].set_visible(False)

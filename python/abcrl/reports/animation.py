"""Renders replays side by side as a small looping GIF."""

import io
from pathlib import Path

import numpy as np
from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageColor, ImageDraw, ImageFont

from abcrl.files import write_atomically
from abcrl.play.episodes import Replay
from abcrl.reports.result import BrainResult
from abcrl.reports.trajectory_plots import REVERSAL_COLOUR, find_quick_reversals

GIF_COMMENT = b"Made by abcrl"
MAX_GIF_BYTES = 1_400_000
_DURATION_SECONDS, _FRAME_RATE, _TRAIL_SECONDS = 10, 20, 4
_SCENE_WIDTH, _MARGIN, _HEADER_HEIGHT, _TRACE_HEIGHT = 360, 10, 34, 70  # pixels
_SUPERSAMPLING = 2  # anti-aliasing: render this many times larger, then downsample
_BACKGROUND_COLOUR, _TEXT_COLOUR, _MUTED_COLOUR, _TRAIL_COLOUR = (
    "#14191e",
    "#f4f1ea",
    "#8d99a3",
    "#7fd8c9",
)
_OUTLINES = {  # polygon vertices, in units of half the sprite's width and height
    "circle": np.exp(2j * np.pi * np.arange(20) / 20),
    "box": np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]),
    "arrow": np.array([1, -1 + 1j, -0.5, -1 - 1j]),
}


def save_animation(results: list[BrainResult], path: Path) -> None:
    """Write the start of each result's replay of a built-in game, under the result's name.

    Trailing frames are dropped until the file is at most `MAX_GIF_BYTES`.
    """
    replays = {result.name: result.episodes.replay for result in results if result.episodes.replay}
    rate = results[0].episodes.settings.decision_rate
    panels = [_Panel(title, replay, rate) for title, replay in replays.items()]
    decision_count = min(
        _DURATION_SECONDS * rate, max(len(replay.turns) for replay in replays.values())
    )
    frames = [
        Image.fromarray(np.hstack([np.asarray(panel.render_frame(time_step)) for panel in panels]))
        for time_step in np.arange(0, decision_count, rate / _FRAME_RATE)
    ]
    sample = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames[::-20]]))
    palette = sample.quantize(255)
    frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    while len(content := _encode_gif(frames)) > MAX_GIF_BYTES and len(frames) > 1:
        frames = frames[: len(frames) * 4 // 5]
    write_atomically(path, content)


def _encode_gif(frames: list[Image.Image]) -> bytes:
    file, (first, *rest) = io.BytesIO(), frames
    timing = {"duration": 1000 // _FRAME_RATE, "loop": 0}
    first.save(file, "GIF", save_all=True, append_images=rest, comment=GIF_COMMENT, **timing)
    return file.getvalue()


class _Panel:
    """Renders one replay: the scene with the first agent's trail, and its recent turns below.

    Points are complex numbers, x + yi. A pose is (sprite index, x, y, heading in degrees).
    """

    def __init__(self, title: str, replay: Replay, rate: float) -> None:
        assert replay.scene is not None, "replay.scene is None: not a built-in game"
        assert replay.poses is not None
        self._title, self._replay = title, replay
        self._scene, self._poses = replay.scene, replay.poses
        self._trail_length = round(_TRAIL_SECONDS * rate)
        self._is_reversal = find_quick_reversals(replay.turns)
        left, bottom, right, top = self._scene.bounds
        self._view_width = min(self._scene.view_width, right - left)
        self._scale = _SUPERSAMPLING * _SCENE_WIDTH / self._view_width
        self._height = round((top - bottom) * self._scale / _SUPERSAMPLING)
        self._bold_font, self._small_font = (
            ImageFont.truetype(
                findfont(FontProperties(family=["DejaVu Sans"], weight=weight)), size
            )
            for weight, size in (("bold", 16 * _SUPERSAMPLING), ("normal", 12 * _SUPERSAMPLING))
        )

    def render_frame(self, time_step: float) -> Image.Image:
        """Render the panel at `time_step`, a fractional decision index."""
        time_step = min(time_step, len(self._poses) - 1)
        size = _SCENE_WIDTH + 2 * _MARGIN, _HEADER_HEIGHT + self._height + _TRACE_HEIGHT + _MARGIN
        panel = Image.new(
            "RGB", (size[0] * _SUPERSAMPLING, size[1] * _SUPERSAMPLING), _BACKGROUND_COLOUR
        )
        panel.paste(
            self._render_scene(time_step),
            (_MARGIN * _SUPERSAMPLING, _HEADER_HEIGHT * _SUPERSAMPLING),
        )
        draw, baseline = ImageDraw.Draw(panel), (_HEADER_HEIGHT - 10) * _SUPERSAMPLING
        draw.text(
            (_MARGIN * _SUPERSAMPLING, baseline), self._title, _TEXT_COLOUR, self._bold_font, "ls"
        )
        score = f"Score {self._replay.scores[int(time_step)]:.3g}"
        draw.text(
            ((_MARGIN + _SCENE_WIDTH) * _SUPERSAMPLING, baseline),
            score,
            _MUTED_COLOUR,
            self._small_font,
            "rs",
        )
        if self._replay.turns.any():
            self._draw_turn_trace(draw, time_step, (_HEADER_HEIGHT + self._height) * _SUPERSAMPLING)
        return panel.reduce(_SUPERSAMPLING)

    def _render_scene(self, time_step: float) -> Image.Image:
        frame, scene, poses = int(time_step), self._scene, self._interpolate_poses(time_step)
        left, _, right, top = scene.bounds
        origin = (
            np.clip(poses[0, 1] - self._view_width / 2, left, right - self._view_width) + 1j * top
        )
        image = Image.new(
            "RGB", (_SCENE_WIDTH * _SUPERSAMPLING, self._height * _SUPERSAMPLING), scene.background
        )
        draw = ImageDraw.Draw(image, "RGBA")

        def convert_to_pixels(points: np.ndarray) -> list[tuple[float, float]]:
            return [(point.real, -point.imag) for point in (points - origin) * self._scale]

        def draw_entity(
            pose: np.ndarray, colour: str | None, alpha: float, size: float = 1
        ) -> None:
            if pose[0] >= 0:
                sprite = scene.sprites[int(pose[0])]
                outline = _OUTLINES[sprite.shape] * size / 2
                outline = outline.real * sprite.width + 1j * outline.imag * sprite.height
                vertices = pose[1] + 1j * pose[2] + outline * np.exp(1j * np.radians(pose[3]))
                draw.polygon(
                    convert_to_pixels(vertices), _make_rgba(colour or sprite.colour, alpha)
                )

        for pose in scene.fixed:
            draw_entity(pose, None, 1)
        for entity_index, pose in enumerate(poses[1:], 1):
            draw_entity(pose, None, 0.25 if entity_index < self._replay.agents else 0.75)
        start = max(0, frame - self._trail_length)
        path = np.vstack([self._poses[start : frame + 1, 0], poses[0]])
        for step in np.flatnonzero(~self._is_discontinuous(path[:-1], path[1:])):
            endpoints = convert_to_pixels(path[step : step + 2, 1] + 1j * path[step : step + 2, 2])
            colour = REVERSAL_COLOUR if self._is_reversal[start + step] else _TRAIL_COLOUR
            recency = 1 - (frame - start - step) / (self._trail_length + 1)
            draw.line(endpoints, _make_rgba(colour, np.ceil(4 * recency) / 4), 3 * _SUPERSAMPLING)
        if self._replay.turns.any() and poses[0, 0] >= 0:  # draw the view cone
            cone = np.append(0, np.exp(1j * np.radians(poses[0, 3] + np.linspace(-12, 12, 5))))
            cone_apex = poses[0, 1] + 1j * poses[0, 2]
            draw.polygon(
                convert_to_pixels(cone_apex + cone * self._view_width / 5),
                _make_rgba(_TEXT_COLOUR, 0.16),
            )
        draw_entity(poses[0], _TEXT_COLOUR, 1, 1.4 if self._replay.agents > 1 else 1)
        return image

    def _draw_turn_trace(self, draw: ImageDraw.ImageDraw, time_step: float, top: float) -> None:
        turns, window_length = self._replay.turns, 2 * self._trail_length
        left, step = _MARGIN * _SUPERSAMPLING, _SCENE_WIDTH * _SUPERSAMPLING / window_length
        middle, amplitude = (
            top + (_TRACE_HEIGHT + 24) / 2 * _SUPERSAMPLING,
            (_TRACE_HEIGHT - 26) / 2 * _SUPERSAMPLING,
        )
        label = "Turns left and right.  "
        draw.text((left, top + 18 * _SUPERSAMPLING), label, _MUTED_COLOUR, self._small_font, "ls")
        label_end = left + draw.textlength(label, self._small_font)
        draw.text(
            (label_end, top + 18 * _SUPERSAMPLING),
            "Red: a quick turn back",
            REVERSAL_COLOUR,
            self._small_font,
            "ls",
        )
        draw.line(
            [(left, middle), (left + window_length * step, middle)], "#39434c", _SUPERSAMPLING
        )
        start = max(0, int(time_step) + 1 - window_length)
        for frame in start + np.flatnonzero(turns[start : int(time_step) + 1]):
            x, bar_height = (
                left + (frame - start) * step,
                amplitude * turns[frame] / np.abs(turns).max(),
            )
            low, high = sorted([middle, middle - bar_height])
            draw.rectangle(
                (x, low, x + step, high),
                REVERSAL_COLOUR if self._is_reversal[frame] else _TRAIL_COLOUR,
            )

    def _interpolate_poses(self, time_step: float) -> np.ndarray:
        """Return the poses [entities, 4] at a fractional decision index."""
        before, after = self._poses[[int(time_step), min(int(time_step) + 1, len(self._poses) - 1)]]
        change = np.where(self._is_discontinuous(before, after)[:, None], 0, after - before)
        change[:, 0], change[:, 3] = 0, (change[:, 3] + 180) % 360 - 180
        return before + change * (time_step % 1)

    def _is_discontinuous(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return a mask [entities] of those that are hidden or respawn between two poses."""
        is_teleport = np.hypot(*(after - before)[:, 1:3].T) > self._view_width / 12
        return is_teleport | (before[:, 0] < 0) | (after[:, 0] < 0)


def _make_rgba(colour: str, alpha: float) -> tuple[int, ...]:
    return (*ImageColor.getrgb(colour), round(255 * alpha))

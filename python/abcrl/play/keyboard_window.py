"""A window that draws a built-in game's scene."""

import os

import numpy as np
import pygame

from abcrl.errors import InputError
from abcrl.games.built_in import Scene

MAX_WINDOW_SIZE = (960, 680)  # pixels; fits a laptop's screen
_STATUS_BAR_HEIGHT = 36  # pixels
_FOREGROUND, _BACKGROUND = "#f4f1ea", "#14161a"
_RESPAWN_DISTANCE = 1 / 12  # of the view's width; a longer move in one decision is a respawn
_CIRCLE_ANGLES = np.linspace(0, 2 * np.pi, 20, endpoint=False)
_OUTLINES = {
    "circle": np.exp(1j * _CIRCLE_ANGLES),
    "box": np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]),
    "arrow": np.array([1, -1 + 1j, -0.5, -1 - 1j]),
}


class Window:
    """With `highlight_player`, a ring distinguishes the player from the other agents."""

    def __init__(self, title: str, scene: Scene, highlight_player: bool) -> None:
        left, bottom, right, top = scene.bounds
        self._width = min(scene.view_width, right - left)
        self._scale = min(MAX_WINDOW_SIZE[0] / self._width, MAX_WINDOW_SIZE[1] / (top - bottom))
        self._highlight_player = highlight_player
        size = (
            round(self._width * self._scale),
            round((top - bottom) * self._scale) + _STATUS_BAR_HEIGHT,
        )
        try:
            pygame.display.init()
            is_headless = pygame.display.get_driver() in ("dummy", "offscreen")
            if is_headless and "SDL_VIDEODRIVER" not in os.environ:
                raise pygame.error("there is no display")
            self._screen = pygame.display.set_mode(size)
        except pygame.error as error:
            raise InputError(f"Cannot open a window: {error}. Play on a desktop.") from None
        pygame.display.set_caption(title)
        pygame.font.init()
        self._font = pygame.font.Font(None, 22)

    def draw_scene(self, scene: Scene, poses: np.ndarray, caption: str) -> None:
        left, _, right, top = scene.bounds
        corner = complex(np.clip(poses[0, 1] - self._width / 2, left, right - self._width), top)
        self._screen.fill(scene.background)
        objects = np.concatenate([scene.fixed, poses[::-1]])  # the player last, on top
        max_distance = self._width / 2 + max(
            max(sprite.width, sprite.height) for sprite in scene.sprites
        )
        is_visible = (objects[:, 0] >= 0) & (
            abs(objects[:, 1] - corner.real - self._width / 2) < max_distance
        )
        for index, x, y, heading in objects[is_visible].tolist():
            sprite = scene.sprites[int(index)]
            unit_outline = _OUTLINES[sprite.shape]
            outline = (
                unit_outline.real * sprite.width + 1j * unit_outline.imag * sprite.height
            ) / 2
            outline = complex(x, y) + outline * np.exp(1j * np.radians(heading))
            pygame.draw.polygon(
                self._screen, sprite.colour, self._convert_to_pixels(outline - corner)
            )
        if self._highlight_player:
            radius = scene.sprites[int(poses[0, 0])].width
            ring = complex(*poses[0, 1:3]) + radius * _OUTLINES["circle"]
            pygame.draw.aalines(
                self._screen, _FOREGROUND, True, self._convert_to_pixels(ring - corner)
            )

        bar = pygame.Rect(
            0, self._screen.height - _STATUS_BAR_HEIGHT, self._screen.width, _STATUS_BAR_HEIGHT
        )
        self._screen.fill(_BACKGROUND, bar)
        text = self._font.render(caption, True, _FOREGROUND)
        self._screen.blit(text, text.get_rect(center=bar.center))
        pygame.display.flip()

    def interpolate_poses(
        self, previous: np.ndarray, current: np.ndarray, fraction: float
    ) -> np.ndarray:
        """The poses [objects, 4] at `fraction` of the interval between two decisions."""
        change = current - previous
        change[:, 0] = 0
        change[:, 3] = (change[:, 3] + 180) % 360 - 180
        is_continuous = (previous[:, 0] >= 0) & (
            np.hypot(*change[:, 1:3].T) < _RESPAWN_DISTANCE * self._width
        )
        return current - (1 - fraction) * change * is_continuous[:, None]

    def _convert_to_pixels(self, points: np.ndarray) -> list[list[float]]:
        return (np.column_stack([points.real, -points.imag]) * self._scale).round().tolist()

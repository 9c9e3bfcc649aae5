"""The interface of built-in games beyond `BaseEnv`: rendering, events and input bindings."""

from abc import abstractmethod
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from mlagents_envs.base_env import ActionTuple, BaseEnv

from abcrl.config.human_like import HumanLike


class Sprite(NamedTuple):
    """How one kind of entity is drawn, centred on its pose. An arrow points along its heading."""

    shape: Literal["circle", "box", "arrow"]
    colour: str  # "#rrggbb"
    width: float
    height: float


class Scene(NamedTuple):
    """The static data for replays and the keyboard window, in game units with y upwards."""

    bounds: tuple[float, float, float, float]  # left, bottom, right, top
    background: str  # "#rrggbb"
    sprites: list[Sprite]
    fixed: np.ndarray  # [entities, 4] static poses
    view_width: float  # if less than `bounds`, the view follows the player


class Key(NamedTuple):
    """While held, a key sets discrete branch or continuous action `index` to `value`."""

    discrete: bool
    index: int  # type: ignore[assignment]
    value: float


class Mouse(NamedTuple):
    """The mouse's motion sets two continuous actions, and a click sets a discrete branch to 1."""

    axes: tuple[int, int]  # the actions for rightward and downward motion
    max_move: float  # game units per decision at an action of 1
    button_branch: int


class BuiltInGame(BaseEnv):
    """A game of one behavior, in which every agent decides at every step.

    A subclass is built as `Game(areas, seed, **options)`. Agent ids are 0, 1, 2... in order of
    arena, and stay the same across episodes. An agent whose episode ends is in both the terminal
    steps and, starting its next episode, the decision steps. Returned arrays are never mutated
    afterwards.
    """

    behavior: ClassVar[str]  # its name in `behavior_specs` is this plus "?team=0"
    agents_per_area: ClassVar[int]
    human_like: HumanLike  # its turn mapping, decision rate and illegal combinations
    keys: dict[str, Key]  # by pygame's key names, such as "left" and "space"
    mouse: ClassVar[Mouse | None] = None

    @abstractmethod
    def get_scene(self, area: int = 0) -> Scene:
        """The static scene of the current episode in arena `area`."""

    @abstractmethod
    def get_poses(self, area: int = 0) -> np.ndarray:
        """The poses of the dynamic entities in `area`, agents first: float32 [entities, 4].

        A pose is (sprite, x, y, heading in degrees anticlockwise from +x). A sprite of -1 is not
        drawn. The entity count is constant throughout an episode.
        """

    def predict_poses(self, actions: ActionTuple) -> np.ndarray | None:
        """The poses in area 0 against which a click in `actions` would be tested, if any.

        A game that is aimed with a mouse is drawn from these, since interpolated poses lag.
        """
        return None

    def get_events(self) -> dict[str, np.ndarray]:
        """The events caused by each agent's last decision: an array [agents] per event name."""
        return {}

"""The base class of cost functions, and the batch of actions that they receive."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, ClassVar, NamedTuple

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike, Turn
from abcrl.costs.circles import CircleCounter
from abcrl.costs.turning import TurnFeatures, TurnTracker, compute_turn_degrees
from abcrl.specs.agent_state import EpisodeAccumulator, LagBuffer
from abcrl.specs.controls import Control

ANALOGUE_TOLERANCE = 0.1  # a continuous action, or a change in one, below this counts as zero

# A stateful function of (agent, episode_start, values), called once for each batch.
Tracker = Callable[[np.ndarray, np.ndarray, np.ndarray], Any]


class DecisionBatch(NamedTuple):
    """Decisions of any agents, one in each row, in chronological order."""

    agent: np.ndarray  # [rows] int64: agent slots, which may be reused once an episode ends
    episode_start: np.ndarray  # [rows] bool: the first decision of an episode
    continuous: np.ndarray  # [rows, n] as the game receives them, in -1..1
    discrete: np.ndarray  # [rows, branches]
    events: Mapping[str, np.ndarray] = {}  # name: [rows], reported by the game after the decision


class ActionBatch:
    """A `DecisionBatch` with access to each agent's earlier decisions in the episode.

    That history lives in `trackers`, which the caller keeps from batch to batch. Each tracker has a
    key and is updated once for a batch, however many costs use it. The attribute `first` is the
    batch's `episode_start`.
    """

    def __init__(
        self, decisions: DecisionBatch, settings: HumanLike, trackers: dict[Hashable, Tracker]
    ) -> None:
        self.agent, self.first, self.continuous, self.discrete, self.events = decisions
        self._settings, self.rate = settings, settings.decision_rate
        self._trackers = trackers
        self._cache: dict[Hashable, Any] = {}

    def previous(self, key: str, values: np.ndarray) -> np.ndarray:
        """`values` [rows, n] one decision earlier; unchanged at an episode's first decision."""
        return self._run_tracker(("previous", key), LagBuffer(values.shape[1]).shift_values, values)

    def accumulate_values(self, key: str, values: np.ndarray, decay: float = 1.0) -> np.ndarray:
        """The running sum of `values` [rows] in the episode, times `decay` at each decision."""
        tracker = EpisodeAccumulator(1, decay).add_values
        return self._run_tracker(("total", key), tracker, values[:, None])[:, 0]

    def count_circles(self, turn: Turn) -> np.ndarray:
        """1 [rows] where the heading completes a circle, as `CircleCounter` defines it."""
        degrees = compute_turn_degrees(turn, self.continuous, self.discrete)
        return self._run_tracker("circles", CircleCounter(self.rate).count_circles, degrees)

    def track_turns(self, turn: Turn, dead_zone: float) -> TurnFeatures:
        """Reversals and spins along `turn`. `dead_zone` applies only to a continuous axis."""
        dead_zone *= turn.continuous is not None
        return self._run_tracker(
            (repr(turn), dead_zone),
            TurnTracker(self._settings.window, dead_zone).track_turns,
            compute_turn_degrees(turn, self.continuous, self.discrete),
        )

    def _run_tracker(self, key: Hashable, default_tracker: Tracker, values: np.ndarray) -> Any:
        if key not in self._cache:
            tracker = self._trackers.setdefault(key, default_tracker)
            self._cache[key] = tracker(self.agent, self.first, values)
        return self._cache[key]


@attr.s(auto_attribs=True, kw_only=True)
class Cost:
    """One number for each decision. A subclass's fields are its options in the config.

    `weight` is its coefficient in the total cost C when the config gives W. `limit` is the upper
    bound on its mean per decision under the default method, and replaces `compute_default_limit`.
    """

    is_episode_total: ClassVar[bool] = (
        False  # an episode's value is the sum, not the mean per decision
    )
    in_profiles: ClassVar[bool] = True
    initial_multiplier: ClassVar[float] = 0.0  # the Lagrange multiplier of its limit, at the start

    weight: float = attr.ib(default=1.0, validator=attr.validators.ge(0))
    limit: float | None = attr.ib(
        default=None, validator=attr.validators.optional(attr.validators.gt(0))
    )

    def check_fits(self, actions: ActionSpec, key: str) -> None:
        """Raise an `InputError` that names the config `key` if `actions` lacks a needed action."""

    def measure(self, moves: ActionBatch) -> np.ndarray:
        """The cost [rows] of each decision."""
        raise NotImplementedError

    def compute_training_cost(self, moves: ActionBatch) -> np.ndarray:
        """The cost [rows] that training penalises, assigned to the decisions that cause it."""
        return self.measure(moves)

    def get_source_control(self) -> Turn | Control | None:
        """The control whose actions cause this cost, or None if all of them do."""
        return None

    def compute_default_limit(self, unpenalised: float, decisions_per_second: float) -> float:
        """The target mean per decision without a `limit`, given the `unpenalised` policy's mean."""
        return 0.5 * unpenalised

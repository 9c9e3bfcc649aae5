"""Splits the records of a `.demo` file into episodes."""

from array import array
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from mlagents_envs.base_env import ActionSpec

from abcrl.humans.demo_file import DemoFile
from abcrl.specs.trajectories import ActionTrajectory

if TYPE_CHECKING:
    from abcrl.humans.observations import ObservationDecoder

MAX_BRANCH_SIZE = 1_000_000


class Episode(NamedTuple):
    """The action in row t was chosen for the observation in row t."""

    continuous: np.ndarray  # [steps, n] float32, as the game received them
    discrete: np.ndarray  # [steps, branches] int32
    rewards: np.ndarray  # [steps] float32: the reward after each action, plus the group reward
    done: bool  # False if the recording stops before the episode ends
    truncated: bool  # ended by a time limit
    # [steps + 1, ...] per sensor of the scene, or None for an unshared one. Empty unless decoded.
    observations: list[Any]
    action_masks: np.ndarray | None = None  # [steps, actions of all branches] float32; 1: allowed
    recorded_actions: ActionSpec | None = None  # the part of the scene's actions that was recorded

    def zero_invalid_actions(self, action_spec: ActionSpec) -> "Episode":
        """Return a copy with 0 for every discrete action outside its branch."""
        is_valid = (self.discrete >= 0) & (self.discrete < action_spec.discrete_branches)
        return self._replace(discrete=self.discrete * is_valid)


def make_episode(trajectory: ActionTrajectory) -> Episode:
    """An unfinished episode with the actions of `trajectory`, and no rewards or observations."""
    rewards = np.zeros(trajectory.decision_count, np.float32)
    return Episode(
        *trajectory[:2], rewards, False, False, [], recorded_actions=trajectory.recorded_actions
    )


def read_episodes(demo: DemoFile, decoder: "ObservationDecoder | None") -> Iterator[Episode]:
    """A record holds the preceding action, so an episode's first record contributes none.

    Observations and action masks are read only with a `decoder`.
    """
    builders: dict[int, _EpisodeBuilder] = {}
    records, is_first = demo.read_records(), True
    for record in records:
        agent = record.agent_info
        builder = builders.get(agent.id)
        if builder is None:
            if decoder and is_first:
                decoder.begin_file(demo, record)
            builder = builders[agent.id] = _EpisodeBuilder(demo, decoder)
            is_first = False
        elif not builder.add_action(record.action_info, agent.reward + agent.group_reward):
            if next(records, None) is not None:
                raise demo.make_corruption_error("one of its records has no action")
            break
        if decoder:
            builder.observations.append(decoder.decode_record(record))
            builder.masks.append(bytes(agent.action_mask[:]))
        if agent.done and builders.pop(agent.id).rewards:
            yield builder.build_episode(done=True, truncated=agent.max_step_reached)
    for builder in builders.values():
        if builder.rewards:
            yield builder.build_episode(done=False, truncated=False)


class _EpisodeBuilder:
    def __init__(self, demo: DemoFile, decoder: "ObservationDecoder | None") -> None:
        self.rewards = array("f")
        self.observations: list[list[bytes]] = []
        self.masks: list[bytes] = []  # for each observation; 1 disables an action
        self._demo, self._decoder = demo, decoder
        self._actions = array("f")  # continuous ones first
        self._action_counts: tuple[int, int] | None = None

    def add_action(self, action: Any, reward: float) -> bool:
        """Return False if `action` is empty, as in the last record of some of Unity's examples."""
        continuous, discrete = action.continuous_actions[:], action.discrete_actions[:]
        if not continuous and not discrete:  # before package 1.8, one list held either kind
            is_continuous = self._demo.declared_actions.continuous_size
            (continuous if is_continuous else discrete).extend(action.vector_actions_deprecated[:])
        counts = len(continuous), len(discrete)
        if counts != self._action_counts:
            if not any(counts):
                return False
            if self._action_counts:
                raise self._demo.make_corruption_error(
                    "its records differ in their number of actions"
                )
            self._action_counts = counts
        self._actions.fromlist(continuous + discrete)
        self.rewards.append(reward)
        return True

    def build_episode(self, done: bool, truncated: bool) -> Episode:
        assert self._action_counts
        rewards = np.frombuffer(self.rewards, np.float32)
        actions = np.frombuffer(self._actions, np.float32).reshape(len(rewards), -1)
        continuous, discrete = np.hsplit(actions, [self._action_counts[0]])
        if not (np.isfinite(actions).all() and np.isfinite(rewards).all()):
            raise self._demo.make_corruption_error("an action or a reward is not a finite number")
        if ((abs(discrete) >= MAX_BRANCH_SIZE) | (discrete % 1 != 0)).any():
            raise self._demo.make_corruption_error(
                f"a discrete action is not a whole number below {MAX_BRANCH_SIZE:,}"
            )
        sensors = self._decoder.stack_rows(self.observations) if self._decoder else []
        discrete, masks = discrete.astype(np.int32), self._stack_masks()
        return Episode(continuous.copy(), discrete, rewards, done, truncated, sensors, masks)

    def _stack_masks(self) -> np.ndarray | None:
        """Unity writes no mask until the agent first disables an action."""
        rows = self.masks[: len(self.rewards)]
        if not (width := max(map(len, rows), default=0)):
            return None
        disabled = np.frombuffer(b"".join(row.ljust(width, b"\0") for row in rows), np.uint8)
        return (disabled == 0).astype(np.float32).reshape(len(rows), width)

"""Records one agent of a built-in game to a `.demo` file and its `.poses.npz` sidecar file."""

import itertools
from pathlib import Path

import numpy as np
from mlagents_envs.base_env import ActionTuple

from abcrl.games.built_in import BuiltInGame
from abcrl.humans.poses import EpisodePoses, RecordingMetadata, get_poses_path, write_poses
from abcrl.humans.writing import DemoWriter
from abcrl.metrics.episode_returns import compute_episode_score


class Recorder:
    """A context manager that records the first agent of `area`. Create it just after a reset.

    It never overwrites a file: if `path` exists, `self.path` has the next unused numeric suffix.
    """

    def __init__(self, path: Path, game: BuiltInGame, env: str, player: str, area: int = 0) -> None:
        self.path = _find_unused_path(path)
        self._rewards: list[float] = []  # of the current episode
        self._game, self._area, self._agent = game, area, area * game.agents_per_area
        self._metadata = RecordingMetadata(
            env=env, player=player, human_like=game.human_like, lengths=[]
        )
        [(self._behavior, spec)] = game.behavior_specs.items()
        self._writer = DemoWriter(self.path, self._behavior, spec)
        self._episode_poses: list[tuple] = []  # each episode's scene and poses
        self._events: list[dict[str, np.generic]] = []
        self._pose: np.ndarray  # at the pending decision
        self._begin_episode()

    @property
    def decision_count(self) -> int:
        return len(self._events)

    @property
    def episode_number(self) -> int:
        """The number of the current episode, from 1."""
        return len(self._episode_poses)

    @property
    def score(self) -> float:
        """The return of the current episode so far."""
        return compute_episode_score(np.array(self._rewards))

    def record_step(self, actions: ActionTuple) -> None:
        """Call after every `game.step()`, with the `actions` [agents, ...] of that step."""
        rows = slice(self._agent, self._agent + 1)
        action = ActionTuple(actions.continuous[rows], actions.discrete[rows])
        decision_steps, terminal_steps = self._game.get_steps(self._behavior)
        done = self._agent in terminal_steps.agent_id
        step = (terminal_steps if done else decision_steps)[self._agent]
        truncated = done and bool(step.interrupted)
        self._writer.add(action, float(step.reward), step.obs, done, truncated)
        self._episode_poses[-1][1].append(self._pose)
        self._events.append(
            {name: values[self._agent] for name, values in self._game.get_events().items()}
        )
        self._rewards.append(float(step.reward))
        if done:
            self._begin_episode()
        else:
            self._pose = self._game.get_poses(self._area)

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()
        if not self.decision_count:
            self.path.unlink()
            return
        episodes = [
            EpisodePoses(scene, np.array(poses)) for scene, poses in self._episode_poses if poses
        ]
        self._metadata.lengths = [len(episode.poses) for episode in episodes]
        events = {name: np.array([row[name] for row in self._events]) for name in self._events[0]}
        write_poses(self.path, self._metadata, episodes, events)

    def _begin_episode(self) -> None:
        decision_steps, _ = self._game.get_steps(self._behavior)
        self._writer.begin(decision_steps[self._agent].obs)
        self._episode_poses.append((self._game.get_scene(self._area), []))
        self._pose = self._game.get_poses(self._area)
        self._rewards = []


def _find_unused_path(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}_{number}") for number in itertools.count(2))
    candidates = itertools.chain([path], numbered)
    return next(
        candidate
        for candidate in candidates
        if not candidate.exists() and not get_poses_path(candidate).exists()
    )

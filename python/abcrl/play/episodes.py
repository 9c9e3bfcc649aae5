"""The results of an evaluation: each episode's score and feature totals, and a replay."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attr
import numpy as np
from mlagents_envs.base_env import ActionSpec, ObservationSpec

from abcrl.config.human_like import HumanLike
from abcrl.games.built_in import Scene
from abcrl.metrics.feature_extractor import FeatureExtractor
from abcrl.specs.trajectories import ActionTrajectory


class Replay(NamedTuple):
    """The first agent's first episode, a frame for each decision."""

    turns: np.ndarray  # [frames] degrees; zeros where no turn action is known
    scores: np.ndarray  # [frames] the partial return
    scene: Scene | None = None  # of a built-in game, whose first arena is in `poses`
    poses: np.ndarray | None = None  # [frames, objects, 4], from `BuiltInGame.get_poses`
    agents: int = 1  # the number of leading objects that are agents


@attr.s(auto_attribs=True, frozen=True, kw_only=True, eq=False)
class Episodes:
    """One row for each episode or score window, ordered by round and then by agent slot."""

    settings: HumanLike
    action_spec: ActionSpec
    feature_extractor: FeatureExtractor
    scores: np.ndarray  # the individual return plus the group return
    totals: np.ndarray  # [episodes, features] sums over the episode's decisions
    agents: np.ndarray  # agent slots
    rounds: np.ndarray  # the index of the episode among the agent's
    arenas: np.ndarray  # all 0 if the game does not report which agents can interact
    cut: np.ndarray  # truncated: the score window closed before the episode ended
    personas: np.ndarray = attr.Factory(  # the name of the persona that played, or ""
        lambda episodes: np.full(len(episodes.scores), ""), takes_self=True
    )
    trajectories: Sequence[ActionTrajectory] = ()  # as many as an `ActionLog` holds
    observations: Sequence[np.ndarray] = ()  # for each trajectory: [decisions, columns]
    sensors: Sequence[ObservationSpec] = ()  # those whose `select_columns` are the columns
    positions: np.ndarray | None = None  # [samples, 2] of the agents in a built-in game
    replay: Replay | None = None
    reported: Sequence[str] = ()  # the features that are costs which the game reports

    def __len__(self) -> int:
        return len(self.scores)

    def get_total(self, feature: str) -> np.ndarray:
        return self.totals[:, self.feature_extractor.names.index(feature)]

    @property
    def lengths(self) -> np.ndarray:
        """The number of decisions in each episode."""
        return self.get_total("time_spent")

    @property
    def score_window(self) -> int:
        """The decisions in each score that was cut from a longer episode, or 0 if none was."""
        return int(self.lengths[self.cut].max(initial=0))

    def features(self, per: int | None = None) -> dict[str, np.ndarray]:
        """Each feature's values [episodes], in the units of `summarise_episodes`."""
        values = self.feature_extractor.summarise_episodes(self.totals, per)
        return dict(zip(self.feature_extractor.names, values.T, strict=True))


def concatenate_episodes(parts: Sequence[Episodes]) -> Episodes:
    """The episodes of several teams that played the same behavior in one game."""
    columns = ("scores", "totals", "agents", "rounds", "arenas", "cut", "personas")
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in columns
    }
    return attr.evolve(
        parts[0],
        trajectories=[trajectory for part in parts for trajectory in part.trajectories],
        observations=[values for part in parts for values in part.observations],
        **arrays,
    )

"""The component's first sensor, which brains with a card of format 1 read."""

import numpy as np

from abcrl.config.human_like import HumanLike
from abcrl.costs.turning import TurnTracker, compute_turn_degrees
from abcrl.specs.agent_state import grow_to_fit
from abcrl.specs.conditioning import ConditioningSpec


class TurnSensor:
    """Each agent's (dial, last turn, spin progress).

    Call `read_observation` before a decision, and `record_actions` after it.
    """

    def __init__(self, settings: HumanLike) -> None:
        self._turn = settings.turn
        self._tracker = TurnTracker(
            settings.window, settings.dead_zone * settings.has_continuous_turn
        )
        self._values = np.zeros((0, 3), np.float32)

    def read_observation(
        self, agent: np.ndarray, episode_start: np.ndarray, dial: np.ndarray | float
    ) -> np.ndarray:
        """The observation [agents, 3] of agents that are about to decide."""
        self._values = grow_to_fit(self._values, agent)
        values = self._values[agent]
        values[episode_start] = 0
        return ConditioningSpec.replace_dial(values, dial)

    def record_actions(
        self,
        agent: np.ndarray,
        episode_start: np.ndarray,
        continuous: np.ndarray,
        discrete: np.ndarray,
    ) -> None:
        """Update the state from the actions [agents, n], as the game receives them."""
        if self._turn is not None:
            degrees = compute_turn_degrees(self._turn, continuous, discrete)
            features = self._tracker.track_turns(agent, episode_start, degrees)
            self._values[agent, 1] = features.last_turn
            self._values[agent, 2] = features.spin_progress

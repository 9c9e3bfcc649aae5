"""Sampling the dial, the skill and the persona of every training episode."""

import numpy as np

from abcrl.specs.conditioning import ConditioningSpec

# Listed twice, the maximum skill gets a third of the episodes: the game is easiest to learn there.
_TRAINING_SKILLS = [*ConditioningSpec.LEVELS, ConditioningSpec.MAX_SKILL]


class ConditioningSampler:
    """Samples the grid of levels without replacement. At each cell, the personas take turns.

    The order is shuffled because in self-play every level must meet the same mix of opponents.
    """

    def __init__(
        self, samples_skill: bool, rng: np.random.Generator, persona_count: int = 0
    ) -> None:
        skills = _TRAINING_SKILLS if samples_skill else [ConditioningSpec.MAX_SKILL]
        self._grid, self._rng = ConditioningSpec.make_grid(skills), rng
        self._queue, self.persona_count = self._grid[:0], persona_count
        self._turns = rng.integers(persona_count or 1, size=ConditioningSpec.TABLE_SHAPE)
        # By group id: the group's conditioning, and the agents that have received it.
        self._groups: dict[int, tuple[np.ndarray, set[int]]] = {}

    def sample_conditioning(
        self, agents: np.ndarray, groups: np.ndarray, dial_counts: tuple[int, ...]
    ) -> np.ndarray:
        """A conditioning array with a row per agent. `groups` is 0 for an ungrouped agent.

        The dial levels occur in proportion to `dial_counts`. A group shares one dial and skill,
        until a member that has received them starts a new episode.
        """
        conditioning = np.empty((len(agents), ConditioningSpec.SIZE), np.float32)
        conditioning[groups == 0] = self._pop_samples(int((groups == 0).sum()), dial_counts)
        for row in np.flatnonzero(groups).tolist():
            agent, group = int(agents[row]), int(groups[row])
            if group not in self._groups or agent in self._groups[group][1]:
                # An agent is in one group at a time, so memory is bounded despite new group ids.
                self._groups = {
                    group_id: (sample, members - {agent})
                    for group_id, (sample, members) in self._groups.items()
                    if members != {agent}
                }
                self._groups[group] = self._pop_samples(1, dial_counts)[0], set()
            conditioning[row], members = self._groups[group]
            members.add(agent)
        return self._assign_personas(conditioning) if self.persona_count else conditioning

    def _pop_samples(self, count: int, dial_counts: tuple[int, ...]) -> np.ndarray:
        while len(self._queue) < count:
            repeats = np.take(dial_counts, ConditioningSpec.get_dial_index(self._grid))
            grid = np.repeat(self._grid, repeats, axis=0)
            self._queue = np.concatenate([self._queue, self._rng.permutation(grid)])
        samples, self._queue = self._queue[:count], self._queue[count:]
        return samples

    def _assign_personas(self, conditioning: np.ndarray) -> np.ndarray:
        personas = []
        for cell in zip(*ConditioningSpec.get_table_index(conditioning), strict=True):
            self._turns[cell] += 1
            personas.append(1 + self._turns[cell] % self.persona_count)
        return ConditioningSpec.replace_persona(conditioning, personas)

"""Assigning a persona, a skill and a dial to each agent, for one episode at a time."""

from collections import Counter
from collections.abc import Sequence

import attr
import numpy as np

from abcrl.onnx_models.card import Card
from abcrl.onnx_models.persona_names import find_persona

_OPTIONAL_LEVEL = attr.validators.optional([attr.validators.ge(0.0), attr.validators.le(1.0)])


@attr.s(auto_attribs=True, frozen=True, kw_only=True)
class RosterEntry:
    """The conditioning of `count` agents. None stands for the flag's value, or else the card's."""

    persona: str | None = None
    skill: float | None = attr.ib(default=None, validator=_OPTIONAL_LEVEL)
    dial: float | None = attr.ib(default=None, validator=_OPTIONAL_LEVEL)
    count: int = attr.ib(default=1, validator=attr.validators.ge(1))


class RosterDealer:
    """Deals `entries` to agent slots, and draws a persona for an entry that has none.

    An agent that starts an episode gets a vacant entry: one that fewer than `count` agents hold.
    More agents than the sum of the counts repeat the roster. Among vacant entries, the one dealt
    least often for its `count` comes first. Personas are drawn without replacement, so that all
    play equally often.
    """

    def __init__(self, entries: Sequence[RosterEntry], card: Card, seed: int) -> None:
        self._entries = [
            attr.evolve(entry, persona=find_persona(card, entry.persona)) for entry in entries
        ]
        self._persona_names, self._rng = card.persona_names, np.random.default_rng(seed)
        self._persona_queue: list[str] = []
        self._counts = np.array([entry.count for entry in entries])
        self._deal_counts = np.zeros(len(entries))
        self._entry_indices: dict[int, int] = {}  # by slot
        self._assignments: dict[int, RosterEntry] = {}  # by slot, with the card's persona names

    def deal_entries(self, agent: np.ndarray, episode_start: np.ndarray) -> list[RosterEntry]:
        """The assignment of every slot in `agent`. It changes only at an `episode_start`."""
        for slot in agent[episode_start].tolist():
            self._assignments.pop(slot, None)
            self._entry_indices.pop(slot, None)
        slots = agent.tolist()
        if unassigned := [slot for slot in slots if slot not in self._assignments]:
            held = Counter(self._entry_indices.values())
            held_counts = np.array([held[index] for index in range(len(self._entries))])
            for slot in self._rng.permutation(unassigned).tolist():
                priorities = (self._deal_counts / self._counts, held_counts // self._counts)
                index = int(np.lexsort(priorities)[0])
                held_counts[index] += 1
                self._deal_counts[index] += 1
                self._assign_entry(slot, index, "")
        return [self._assignments[slot] for slot in slots]

    def inherit_assignments(self, previous: "RosterDealer") -> None:
        """Continue the episodes of `previous`, which has the same roster for an earlier brain.

        An agent whose drawn persona is not on the new card draws another.
        """
        self._deal_counts = previous._deal_counts
        for slot, index in previous._entry_indices.items():
            persona = previous._assignments[slot].persona
            self._assign_entry(slot, index, persona if persona in self._persona_names else "")

    def _assign_entry(self, slot: int, index: int, drawn_persona: str | None) -> None:
        entry = self._entries[index]
        persona = entry.persona or drawn_persona or self._draw_persona()
        self._entry_indices[slot] = index
        self._assignments[slot] = attr.evolve(entry, persona=persona, count=1)

    def _draw_persona(self) -> str:
        if not self._persona_queue:
            names = self._persona_names or [""]
            self._persona_queue = [names[index] for index in self._rng.permutation(len(names))]
        return self._persona_queue.pop()

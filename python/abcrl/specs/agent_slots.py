"""Mapping a game's agent ids, which may be large and short-lived, to small stable array indices."""

import itertools
from collections.abc import Iterator

import numpy as np


class AgentSlotAllocator:
    """An agent id keeps its slot across episodes, and a new id reuses a released slot.

    A game that respawns its agents with new ids therefore needs no more slots than it has players.
    Allocators whose slots must not overlap share one `slot_counter`.
    """

    def __init__(self, slot_counter: Iterator[int] | None = None) -> None:
        self._slot_counter = slot_counter or itertools.count()
        self._slots: list[int] = []  # every slot drawn from the counter, ascending
        self.clear()

    def clear(self) -> None:
        """Forget every assignment. The same slots are then allocated again."""
        self._slot_by_id: dict[int, int] = {}
        self._released: dict[int, int] = {}  # slot: its last agent id, in order of release
        self._cached_ids = b""
        self._cached_slots = np.zeros(0, np.int64)

    @property
    def capacity(self) -> int:
        """An exclusive upper bound on the slots."""
        return self._slots[-1] + 1 if self._slots else 0

    def release_slots(self, agent_ids: np.ndarray) -> np.ndarray:
        """The slots of `agent_ids`, whose episodes ended; -1 for an agent with no decision yet."""
        slots = np.full(len(agent_ids), -1)
        for row, agent_id in enumerate(agent_ids.tolist()):
            slot = self._slot_by_id.get(agent_id)
            if slot is not None and slot not in self._released:
                slots[row], self._released[slot] = slot, agent_id
        return slots

    def acquire_slots(self, agent_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slots of `agent_ids`, which request a decision, and their `episode_start` flags."""
        episode_start = np.zeros(len(agent_ids), bool)
        new_rows: list[int] = []
        if agent_ids.tobytes() != self._cached_ids:
            assigned = [self._slot_by_id.get(agent_id, -1) for agent_id in agent_ids.tolist()]
            self._cached_ids, self._cached_slots = agent_ids.tobytes(), np.array(assigned, np.int64)
            new_rows = np.flatnonzero(self._cached_slots < 0).tolist() if -1 in assigned else []
        slots, released = self._cached_slots, self._released
        if released:
            for row in [row for row, slot in enumerate(slots.tolist()) if slot in released]:
                del released[slots[row]]
                episode_start[row] = True
        for row in new_rows:
            slot = self._allocate_slot()
            self._slot_by_id[int(agent_ids[row])], slots[row], episode_start[row] = slot, slot, True
        return slots, episode_start

    def _allocate_slot(self) -> int:
        if self._released:
            slot = next(iter(self._released))
            del self._slot_by_id[self._released.pop(slot)]
            return slot
        if len(self._slot_by_id) == len(self._slots):
            self._slots.append(next(self._slot_counter))
        return self._slots[len(self._slot_by_id)]

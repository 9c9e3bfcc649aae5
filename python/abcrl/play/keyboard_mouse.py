"""Mouse events as the actions of a built-in game."""

import numpy as np
import pygame
from mlagents_envs.base_env import ActionTuple

from abcrl.games.built_in import Mouse


class MouseInput:
    """Sums relative motion between decisions, at one game unit per mouse count.

    A click closes a decision's input: later events belong to the next decision, so the click is
    tested at the position where the button was pressed.
    """

    def __init__(self, binding: Mouse) -> None:
        self._binding = binding
        # The motion of each pending decision. Every entry but the last ends in a click.
        self._pending_moves = [np.zeros(2)]

    def handle_event(self, event: pygame.Event) -> None:
        if event.type == pygame.MOUSEMOTION:
            self._pending_moves[-1] += event.rel
        elif is_left_click(event):
            self._pending_moves.append(np.zeros(2))

    def write_actions(self, actions: ActionTuple) -> None:
        """Set the first agent's `actions` to the input of the next decision."""
        axes = np.clip(self._pending_moves[0] / self._binding.max_move, -1, 1)
        actions.continuous[0, list(self._binding.axes)] = axes
        actions.discrete[0, self._binding.button_branch] = len(self._pending_moves) > 1

    def finish_decision(self) -> None:
        self._pending_moves = self._pending_moves[1:] or [np.zeros(2)]


def is_left_click(event: pygame.Event) -> bool:
    return event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT

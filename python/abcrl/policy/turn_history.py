"""The part of the action history that lets a policy avoid shaking and spinning."""

import numpy as np
import torch
from mlagents_envs.base_env import ActionSpec
from torch import nn

from abcrl.config.human_like import HumanLike
from abcrl.policy.tensor_ops import concat_columns, is_zero, make_constant_buffer, split_columns
from abcrl.specs.controls import compute_heading_decay


class TurnHistory(nn.Module):
    """The sign of the last turn, decaying over the `window`, and the recent net turn in circles.

    Both stay 0 in a game with no `turn`.
    """

    labels = ("turn sign", "turn heading")

    def __init__(self, settings: HumanLike, action_spec: ActionSpec) -> None:
        super().__init__()
        self._turn = settings.turn
        self._dead_zone = settings.dead_zone * settings.has_continuous_turn / 360
        self._sign_decay = float(np.exp(-1.6 / (settings.window - 1)))
        self._heading_decay = compute_heading_decay(settings.decision_rate)
        if turn := settings.turn:
            circles = np.array(turn.degrees)[:, None] / 360
            if turn.branch is None:
                is_turn_axis = np.arange(action_spec.continuous_size) == turn.continuous
                circles = circles * is_turn_axis[:, None]
            self._circles_per_action = make_constant_buffer(circles)
            self._action_indices = make_constant_buffer(np.arange(len(circles)))

    def update_history(
        self, history: torch.Tensor, continuous: torch.Tensor, discrete: torch.Tensor
    ) -> list[torch.Tensor]:
        if self._turn is None:
            return [history]
        actions = continuous
        if (branch := self._turn.branch) is not None:
            actions = is_zero(discrete[:, branch : branch + 1] - self._action_indices)  # one-hot
        circles = actions @ self._circles_per_action
        last_sign, heading = split_columns(history, [1, 1])
        is_straight = is_zero(circles, self._dead_zone + 1e-7)
        sign = (circles * 1e7).clamp(-1, 1)
        last_sign = sign + is_straight * (last_sign * self._sign_decay - sign)
        return [concat_columns([last_sign, heading * self._heading_decay + circles])]

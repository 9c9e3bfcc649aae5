"""From the outputs of the actor's last layer to the game's actions.

This one module runs in training and, exported, inside every brain.
"""

from typing import NamedTuple

import numpy as np
import torch
from mlagents_envs.base_env import ActionSpec
from torch import nn

from abcrl.config.human_like import HumanLike
from abcrl.policy.axis_history import AxisHistory
from abcrl.policy.discrete_branch import DiscreteBranchDistribution
from abcrl.policy.distribution import (
    UNIFORM_MARGIN,
    ActionDistribution,
    ActionEvaluation,
    ActionOutput,
    DistributionInputs,
)
from abcrl.policy.joint_distributions import IndependentDistributions, ModeMixture
from abcrl.policy.logistic_mixture import LogisticMixture
from abcrl.policy.output_layout import OutputLayout
from abcrl.policy.skill import SkillHandicap
from abcrl.policy.stock_distributions import DiagGaussian, MaskedCategorical
from abcrl.policy.tensor_ops import (
    ColumnSelector,
    Quantizer,
    concat_columns,
    make_constant_buffer,
    split_columns,
)
from abcrl.policy.turn_history import TurnHistory
from abcrl.specs.controls import build_controls, get_rest_actions

MODE_COUNT = 6  # of a policy that imitates people
IMITATION_LAG_COUNT = 5  # such a policy reads this many actions before the last one


class ImitationSpec(NamedTuple):
    """What the structure of a policy takes from the recordings that it imitates."""

    persona_names: list[str]
    quantization_steps: np.ndarray  # [continuous actions] of the recorded device; 0 for none
    # Parts of the game's actions, if recordings are from before a patch. None stands for all.
    shared_actions: ActionSpec | None = None  # what every recording has
    cloned_actions: ActionSpec | None = None  # what the clone learns


class ActionHead(nn.Module):
    """The `distribution` of all actions, the action history, and the noise on actions.

    Under the default method, the controls that are not `free` are *regularized*, and come first
    in `action_indices`. All other actions keep ML-Agents' distributions.

    The action history [batch, history_size] summarizes the recent actions. It is the input of the
    default prior and an extra input of the networks. All zeros mean that every control is at rest.
    """

    def __init__(
        self, settings: HumanLike, action_spec: ActionSpec, imitation: ImitationSpec | None = None
    ) -> None:
        super().__init__()
        self.action_spec, axis_count = action_spec, action_spec.continuous_size
        self.persona_names = imitation.persona_names if imitation else []
        self.imitation = imitation
        self.rest_actions = get_rest_actions(build_controls(settings, action_spec))
        controls = [
            control
            for control in build_controls(settings, action_spec)
            if settings.uses_default_method and not control.free
        ]
        self.regularized_axes = axes = sorted(axis for control in controls for axis in control.axes)
        self.unregularized_axes = [axis for axis in range(axis_count) if axis not in axes]
        steps = np.isin(range(axis_count), axes) * (
            imitation.quantization_steps if imitation else 0
        )

        parts: list[ActionDistribution] = []
        if axes:
            history = AxisHistory(axes, settings.decision_rate, is_detailed=bool(imitation))
            parts += [
                LogisticMixture(axes, action_spec, history, settings.decision_rate, steps[axes])
            ]
        if keys := [control for control in controls if not control.axes]:
            parts += [DiscreteBranchDistribution(keys, action_spec, settings.decision_rate)]
        self.regularized_branches = [control.branch or 0 for control in keys]
        self.regularized_action_count = len(axes) + len(keys)
        # A mixture over a single branch is just another categorical distribution.
        self.mode_count = MODE_COUNT if imitation and (axes or len(keys) > 1) else 1
        if self.mode_count > 1:
            zero_row = OutputLayout(action_spec).zero_row
            parts = [ModeMixture(IndependentDistributions(parts), self.mode_count, zero_row)]
        self.regularized_output_count = sum(len(part.output_rows) for part in parts)
        if self.unregularized_axes:
            parts += [DiagGaussian(self.unregularized_axes, action_spec)]
        parts += [
            MaskedCategorical(branch, action_spec)
            for branch in range(action_spec.discrete_size)
            if branch not in self.regularized_branches
        ]
        self.distribution = distribution = IndependentDistributions(parts)
        self.action_indices, self.output_rows = (
            distribution.action_indices,
            distribution.output_rows,
        )
        self._sort_axes = _make_sorter([i for i in self.action_indices if i < axis_count])
        self._sort_branches = _make_sorter([i for i in self.action_indices if i >= axis_count])

        skill = settings.skill_range
        self.handicap = SkillHandicap(skill, settings.decision_rate) if skill else None
        self.lapse_length = self.handicap.lapse_length if self.handicap else 0
        self._quantize = Quantizer(steps)

        # A policy with delayed observations needs the actions that it has taken since.
        lag_count = max(self.max_delay - 1, IMITATION_LAG_COUNT * bool(imitation), 0)
        labels = distribution.history_labels
        last_columns = [index for index, label in enumerate(labels) if label.endswith(" last")]
        self._select_last_actions = ColumnSelector(last_columns, len(labels))
        lag_labels = make_lag_labels(labels, lag_count)
        self._turn_history = TurnHistory(settings, action_spec)
        self._history_sizes = [len(TurnHistory.labels), len(labels), len(lag_labels)]
        self.history_labels = [*TurnHistory.labels, *labels, *lag_labels]
        self.history_size = len(self.history_labels)

        self._uniform_sizes = [
            distribution.uniform_count,
            axis_count * bool(skill),  # aim noise
            min(self.lapse_length, 1),  # the start of a lapse
            int(self.has_persona_input),  # the draw of a persona
        ]
        self.uniform_count = sum(self._uniform_sizes)  # uniform random numbers per decision
        self._lcg_increments = make_constant_buffer(_make_lcg_increments(self.uniform_count))

    @property
    def max_delay(self) -> int:
        """The observation delay at skill 0, in decisions."""
        return self.handicap.max_delay if self.handicap else 0

    @property
    def has_persona_input(self) -> bool:
        return len(self.persona_names) > 1

    def compute_parameters(self, inputs: DistributionInputs) -> torch.Tensor:
        """The `parameters` of `sample_actions`. `inputs.history` is the whole action history."""
        return self.distribution.compute_parameters(self._select_history(inputs))

    def sample_actions(
        self, parameters: torch.Tensor, uniform: torch.Tensor, is_stochastic: bool
    ) -> ActionOutput:
        """The intended actions, in the game's order, from `uniform` [batch, uniform_count].

        Without `is_stochastic`, a regularized control still draws its key or its component.
        """
        uniform = split_columns(uniform, self._uniform_sizes)[0]
        uniform = uniform.clamp(UNIFORM_MARGIN, 1 - UNIFORM_MARGIN)
        sampled, continuous, discrete = self.distribution.sample(parameters, uniform, is_stochastic)
        return ActionOutput(
            self._sort_axes(sampled), self._sort_axes(continuous), self._sort_branches(discrete)
        )

    def evaluate_actions(
        self, inputs: DistributionInputs, actions: ActionOutput
    ) -> ActionEvaluation:
        return self.distribution.evaluate_actions(self._select_history(inputs), actions)

    def compute_prior_outputs(self, history: torch.Tensor) -> torch.Tensor:
        """The outputs at which the regularized controls follow the default prior."""
        return self.distribution.compute_prior_outputs(
            split_columns(history, self._history_sizes)[1]
        )

    def apply_action_noise(
        self,
        continuous: torch.Tensor,
        aim_noise: torch.Tensor,
        skill: torch.Tensor,
        uniform: torch.Tensor,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The `continuous` actions after aim noise, and the next `aim_noise`."""
        if self.handicap and self.action_spec.continuous_size:
            uniform = split_columns(uniform, self._uniform_sizes)[1]
            noisy, aim_noise = self.handicap.add_aim_noise(continuous, aim_noise, skill, uniform)
            continuous = self._quantize(noisy).clamp(-1, 1)
        return continuous, aim_noise

    def update_lapse_steps(
        self, lapse_steps: torch.Tensor, skill: torch.Tensor, uniform: torch.Tensor
    ) -> torch.Tensor:
        if self.handicap and self.lapse_length:
            uniform = split_columns(uniform, self._uniform_sizes)[2]
            return self.handicap.update_lapse_steps(lapse_steps, skill, uniform)
        return lapse_steps

    def get_persona_uniform(self, uniform: torch.Tensor) -> torch.Tensor:
        return split_columns(uniform, self._uniform_sizes)[3]

    def update_history(self, history: torch.Tensor, actions: ActionOutput) -> torch.Tensor:
        """The action history after `actions`."""
        turn, recent, lagged = split_columns(history, self._history_sizes)
        parts = self._turn_history.update_history(turn, actions.continuous, actions.discrete)
        parts += self.distribution.update_history(recent, actions)
        if lagged_size := self._history_sizes[-1]:
            last_actions = self._select_last_actions(recent)
            parts += [last_actions, lagged[:, : lagged_size - int(last_actions.shape[1])]]
        return concat_columns(parts)

    def advance_lcg(self, state: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Uniform numbers without a random operator, and the next `state` [batch, uniform_count].

        The mode of a regularized distribution would never release a key, so deterministic inference
        samples too, from a linear congruential generator. Its 16 bits are exact in float32 on every
        device. The first number is ½, which selects any action whose probability is above ½.
        """
        next_state = state * 141 + self._lcg_increments
        return state + 0.5, next_state - (next_state + 0.5).floor()

    def _select_history(self, inputs: DistributionInputs) -> DistributionInputs:
        return inputs._replace(history=split_columns(inputs.history, self._history_sizes)[1])


def make_lag_labels(labels: list[str], lag_count: int) -> list[str]:
    """The labels of the `lag_count` actions before those that `labels` call the last."""
    return [
        f"{label} - {lag}"
        for lag in range(1, lag_count + 1)
        for label in labels
        if label.endswith(" last")
    ]


def _make_sorter(indices: list[int]) -> ColumnSelector:
    """A layer that puts columns that are labeled with `indices` into ascending order."""
    return ColumnSelector(np.argsort(indices).tolist(), len(indices))


def _make_lcg_increments(count: int) -> np.ndarray:
    """Widely spaced odd multiples of 2⁻¹⁶, so that every column has a different sequence."""
    return (2 * np.floor(np.sqrt(np.arange(count) * 7.3 + 2) % 1 * 2**15) + 1) / 2**16

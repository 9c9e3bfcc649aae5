"""Carries a saved network's weights into one with other sensors or wider layers.

The weights from a new input or unit into an old unit are 0, so the function is preserved. A new
unit keeps its random incoming weights, so that its outgoing weights get a gradient.
"""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import torch
from mlagents_envs.base_env import ActionSpec, BehaviorSpec, ObservationType

from abcrl.policy.networks import UNMEASURED_VARIANCE
from abcrl.training.network_shape import (
    ATTENTION_SIZE,
    BODY_PREFIX,
    FIRST_WEIGHT_KEY,
    StateDict,
    read_encoding_size,
)
from abcrl.training.patch_plan import PatchPlan
from abcrl.training.saved_policy import SavedSensor

Labels = list[Hashable]
_UNLABELED = "unlabeled {}"  # a last input of a stock network, or of an early critic
_PROCESSOR_KEY = re.compile(r"(.*processors\.)(\d+)(\..*)")


class IncompatibleWeightsError(Exception):
    pass


class _Columns(NamedTuple):
    """The labels of one network's inputs. A label that both networks have is the same input."""

    vectors: Labels  # from vector sensors and cameras, and then the extra inputs
    attention: Labels
    goals: Labels
    actions: Labels  # of a groupmate, in a POCA critic

    def select_labels(self, key: str, size: int) -> Labels:
        """The labels of the `size` columns of the weight `key`."""
        if FIRST_WEIGHT_KEY.search(key):
            return self.vectors + self.attention
        if key.endswith("hypernet.0.weight"):
            return self.goals
        if "x_self_encoder" in key:
            return self.vectors
        if "obs_action_encoder" in key:
            return self.vectors + self.attention + self.actions
        if "processors" in key and "self_ent_encoder" in key:  # the agent's embedding, an entity
            own_size = ATTENTION_SIZE * bool(self.vectors)
            return [*(("own", i) for i in range(own_size)), *range(size - own_size)]
        if key.startswith("value_heads") and self.actions:
            return [*range(size - 1), "agent count"]
        return list(range(size))


def remap_axis(
    values: torch.Tensor, axis: int, old_labels: Sequence, labels: Sequence
) -> torch.Tensor:
    """`values`, whose `axis` has `old_labels`, in the order of `labels`. New entries are zeros."""
    old_indices = {label: index for index, label in enumerate(old_labels[: values.shape[axis]])}
    values = values.movedim(axis, 0)
    padded = torch.cat([values, values.new_zeros(1, *values.shape[1:])])
    return padded[[old_indices.get(label, -1) for label in labels]].movedim(0, axis)


class InputResizer:
    """Adapts the body and the value heads of an actor or a critic to the sensors of `spec`."""

    def __init__(self, plan: PatchPlan, spec: BehaviorSpec, hidden_units: int) -> None:
        self._plan, self._action_spec = plan, spec.action_spec
        old_units, old_sensors = plan.saved.network.hidden_units, plan.saved.sensors or []
        self._unit_counts = old_units, hidden_units
        goal_flags = {index: sensor.is_goal for index, sensor in enumerate(old_sensors)}
        vectors: Labels = []
        goals: Labels = []
        for sensor, match in zip(spec.observation_specs, plan.matches, strict=True):
            size = SavedSensor("", sensor.shape).get_encoding_size(hidden_units)
            indices = match.get_old_value_indices(size).tolist() if size else []
            labels = [(match.old_index, index) for index in indices]
            is_goal = sensor.observation_type is ObservationType.GOAL_SIGNAL
            vectors, goals = vectors + labels, goals + labels * is_goal
            if match.old_index is not None and goal_flags[match.old_index] is None:
                goal_flags[match.old_index] = is_goal
        self._columns = _Columns(vectors, _label_attention(spec.observation_specs), goals, [])
        vectors = [
            (sensor_index, index)
            for sensor_index, sensor in enumerate(old_sensors)
            for index in range(sensor.get_encoding_size(old_units))
        ]
        goals = [label for label in vectors if goal_flags[label[0]]]  # type: ignore[index]
        self._old_columns = _Columns(vectors, _label_attention(old_sensors), goals, [])

    def resize(
        self, saved: StateDict, initial: StateDict, old_extras: Sequence[str], extras: Sequence[str]
    ) -> StateDict:
        """A copy of `initial` with the weights of `saved`. `extras` are a critic's last inputs."""
        extra_count = read_encoding_size(saved) - len(self._old_columns.vectors)
        old_extras = [*old_extras, *map(_UNLABELED.format, range(extra_count))][:extra_count]
        old_columns = self._old_columns._replace(vectors=[*self._old_columns.vectors, *old_extras])
        columns = self._columns._replace(vectors=[*self._columns.vectors, *extras])
        if any("obs_action_encoder" in key for key in initial):
            old_columns = old_columns._replace(actions=_label_actions(self._plan.saved.action_spec))
            columns = columns._replace(actions=_label_actions(self._action_spec))
        saved = self._fold_component_inputs(saved, old_columns)
        resized = {key: value.detach().cpu().clone() for key, value in initial.items()}
        if (
            any(".hypernet." in key for key in initial)
            and not self._plan.saved.network.has_hypernetwork
        ):
            saved = _add_hypernetwork(saved, resized)
        for key, target in resized.items():
            if not key.startswith(("network_body", "value_heads")):
                continue
            if found := _PROCESSOR_KEY.fullmatch(key):
                self._resize_processor(saved, found, target, (old_columns, columns))
            elif ".hypernet.5." in key:
                is_first = key.startswith(f"{BODY_PREFIX}layers.0.")
                self._resize_generator(
                    saved[key], target, (old_columns, columns) if is_first else None
                )
            elif key in saved:
                _copy_weights(key, saved[key], target, old_columns, columns)
        return resized

    def _fold_component_inputs(self, saved: StateDict, columns: _Columns) -> StateDict:
        """Add the effect of a stock policy's constant inputs to its layers' biases."""
        values, folded = self._plan.saved.component_inputs, dict(saved)
        start = len(self._old_columns.vectors)
        for key, weight in saved.items() if values else ():
            if weight.ndim == 2 and _UNLABELED.format(0) in columns.select_labels(
                key, weight.shape[1]
            ):
                bias_key = key.removesuffix("weight") + "bias"
                effect = weight[:, start : start + len(values)] @ weight.new_tensor(values)
                folded[bias_key] = saved[bias_key] + effect
        return folded

    def _resize_processor(
        self,
        saved: StateDict,
        key: re.Match,
        target: torch.Tensor,
        columns: tuple[_Columns, _Columns],
    ) -> None:
        match = self._plan.matches[int(key[2])]
        if match.old_index is None:
            return
        value = saved.get(f"{key[1]}{match.old_index}{key[3]}")
        if ".normalizer.running" in key[0] and value is not None:
            fill = value.new_tensor([UNMEASURED_VARIANCE if "variance" in key[0] else 0])
            target[...] = torch.cat([value, fill])[match.get_old_value_indices(len(target))]
        elif value is None or ("self_ent" not in key[0] and value.shape[1:] != target.shape[1:]):
            raise IncompatibleWeightsError("a camera has another resolution or vis_encode_type")
        else:
            _copy_weights(key[0], value, target, *columns)

    def _resize_generator(
        self, value: torch.Tensor, target: torch.Tensor, columns: tuple[_Columns, _Columns] | None
    ) -> None:
        """A hypernetwork's last layer outputs a layer's weights: a block of rows per input."""
        old_units, units = self._unit_counts
        blocks, target = value.unflatten(0, (-1, old_units)), target.unflatten(0, (-1, units))
        old_labels, labels = range(len(blocks)), range(len(target))
        if columns:
            old_labels, labels = (side.vectors + side.attention for side in columns)  # type: ignore[assignment]
        target[:, :old_units] = remap_axis(blocks, 0, old_labels, labels)


def _copy_weights(
    key: str, value: torch.Tensor, target: torch.Tensor, old_columns: _Columns, columns: _Columns
) -> None:
    """Write `value` into the leading rows of `target`, or of each of an LSTM's four gates."""
    if value.ndim == 2:
        old_labels = old_columns.select_labels(key, value.shape[1])
        if len(old_labels) != value.shape[1]:
            raise IncompatibleWeightsError("its goal sensors were others, and have no names")
        value = remap_axis(value, 1, old_labels, columns.select_labels(key, target.shape[1]))
    if ".lstm." in key:
        value, target = (tensor.unflatten(0, (4, -1)).transpose(0, 1) for tensor in (value, target))
    target[tuple(map(slice, value.shape))] = value


def _add_hypernetwork(saved: StateDict, initial: StateDict) -> StateDict:
    """`saved` with a hypernetwork that generates its last layer's weights, whatever the goal."""
    saved = {key.replace("_endoder.seq_", "_endoder."): value for key, value in saved.items()}
    key = next(key for key in initial if key.endswith(".hypernet.5.weight"))
    generated = saved.pop(key.replace("hypernet.5.", "")).T.flatten()
    return saved | {
        key: generated.new_zeros(len(generated), initial[key].shape[1]),
        key.removesuffix("weight") + "bias": generated,
    }


def _label_attention(sensors: Sequence) -> Labels:
    has_buffer = any(len(sensor.shape) == 2 for sensor in sensors)
    return [("attention", index) for index in range(ATTENTION_SIZE * has_buffer)]


def _label_actions(spec: ActionSpec) -> Labels:
    sizes = enumerate([spec.continuous_size, *spec.discrete_branches])
    return [("action", group, index) for group, size in sizes for index in range(size)]

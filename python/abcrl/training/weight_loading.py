"""Loads a checkpoint's state dicts into this run's networks, across the changes of a patch."""

import json
from pathlib import Path
from typing import Any

from mlagents_envs.base_env import ActionSpec, BehaviorSpec
from mlagents_envs.logging_util import get_logger

from abcrl.algorithms.critics import get_critic_input_labels
from abcrl.errors import InputError
from abcrl.policy.actor import Actor
from abcrl.specs.action_changes import intersect_action_specs
from abcrl.training.actor_resizing import carry_extra_inputs, carry_outputs
from abcrl.training.input_resizing import IncompatibleWeightsError, InputResizer
from abcrl.training.network_shape import StateDict
from abcrl.training.new_actions import silence_new_actions
from abcrl.training.patch_plan import PatchPlan

logger = get_logger(__name__)
_CRITIC_KEY = "Optimizer:critic"


class WeightLoader:
    def __init__(
        self,
        actor: Actor,
        spec: BehaviorSpec,
        plan: PatchPlan,
        metadata: dict[str, Any],
        path: Path,
    ) -> None:
        """`actor` is untrained. `metadata` is the migrated `abcrl` entry of the file `path`."""
        self._actor, self._plan, self._metadata, self._path = actor, plan, metadata, path
        self._initial = {key: value.clone() for key, value in actor.state_dict().items()}
        self._resizer = InputResizer(plan, spec, actor.network_body.h_size)
        self._state = json.loads(metadata.get("state", "{}"))
        old_actions = ActionSpec(*(self._state.get("explored_actions") or plan.saved.action_spec))
        explored = intersect_action_specs(old_actions, spec.action_spec)
        self.explored_actions = None if explored == spec.action_spec else explored

    def load_modules(self, modules: dict[str, Any], checkpoint: dict[str, Any]) -> list[str]:
        """Load each of `modules` that can be carried over, and return their names.

        A critic, reward provider or discriminator that cannot keeps its initial weights.
        """
        loaded_names = []
        for name, module in modules.items():
            saved, initial = checkpoint.get(name, {}), module.state_dict()
            if name == "Policy":
                module.load_state_dict(self.adapt_policy(saved))
            elif cause := self._find_reset_cause(name, saved, initial):
                logger.info(f"{name} is reinitialized, because {cause}.")
                continue
            elif name != _CRITIC_KEY:
                module.load_state_dict(saved)
            elif module is not self._actor:
                labels = (
                    self._metadata.get("critic_inputs", []),
                    get_critic_input_labels(self._actor),
                )
                module.load_state_dict(self._resizer.resize(saved, initial, *labels))
            loaded_names.append(name)
        return loaded_names

    def adapt_policy(self, saved: StateDict) -> StateDict:
        """`saved`, the policy or a snapshot of it, as a state dict of this run's actor."""
        actor, metadata = self._actor, self._metadata
        try:
            weights = self._resizer.resize(saved, self._initial, [], [])
        except IncompatibleWeightsError as error:
            raise InputError(
                f"{self._path} does not fit this run: {error}. Use the network_settings and "
                "sensors that it was trained with; its run's configuration.yaml has the settings. "
                "Nothing was changed."
            ) from error
        history_labels = metadata.get("inputs", {}).get("from_history", [])
        carry_extra_inputs(saved, weights, actor, self._plan.saved, history_labels)
        mode_labels, mode_shares = (
            metadata.get("mode_outputs", []),
            self._state.get("mode_shares", []),
        )
        carry_outputs(saved, weights, actor, mode_labels, mode_shares)
        if self.explored_actions:
            silence_new_actions(weights, self.explored_actions, actor.action_head)
        return weights

    def _find_reset_cause(self, name: str, saved: StateDict, initial: StateDict) -> str | None:
        if not saved:
            return f"{self._path} has none"
        if name != _CRITIC_KEY:
            shapes = [{key: value.shape for key, value in s.items()} for s in (saved, initial)]
            if self._plan.changes or shapes[0] != shapes[1]:
                return "its inputs or its settings have changed"
            return None
        if (kind := _get_critic_kind(saved)) != _get_critic_kind(initial):
            return f"{self._path} has a {kind} critic"
        is_wider = self._plan.saved.network.hidden_units != self._actor.network_body.h_size
        return "attention cannot be widened" if kind == "POCA" and is_wider else None


def _get_critic_kind(weights: StateDict) -> str:
    if "version_number" in weights:
        return "shared"
    return "POCA" if any(".self_attn." in key for key in weights) else "separate"

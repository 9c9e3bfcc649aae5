"""The costs that a Gymnasium game reports, as `info["costs"] = {"bump": 1.0}`."""

import logging
import re
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from mlagents_envs.base_env import ActionTuple

from abcrl.errors import InputError
from abcrl.games.gym.action_masks import ActionMaskReader
from abcrl.games.gym.registry import import_env_modules, make_vector_env
from abcrl.games.gym.spaces import ActionAdapter

logger = logging.getLogger(__name__)

PROBE_STEPS = 300
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_UNPROBED_PACKAGES = {"gymnasium", "abcrl"}  # their environments report no costs


class ReportedCosts:
    """Reads `info["costs"]`. The sensor's size is fixed, so the names must be known up front.

    They are those in the environment's `metadata["costs"]`, or else those reported during
    PROBE_STEPS random steps. The probe uses the real `env_count`, since a vector environment may
    support no other.
    """

    def __init__(self, env_id: str, env_count: int) -> None:
        self._env_id = env_id
        self.names: list[str] = []
        if {module.partition(".")[0] for module in import_env_modules(env_id)} - _UNPROBED_PACKAGES:
            with closing(make_vector_env(env_id, env_count)) as envs:
                declared = envs.metadata.get("costs")
                declared = [declared] if isinstance(declared, str) else declared
                self.names = sorted(
                    _discover_cost_names(env_id, envs) if declared is None else set(declared)
                )
        if invalid_names := [name for name in self.names if not _NAME.fullmatch(name)]:
            raise InputError(
                f"gym:{env_id} reports the cost {invalid_names[0]!r}. A cost's name starts "
                "with a letter, and has only letters, digits and _."
            )
        self._warned_names = set(self.names)

    def read_costs(self, info: Mapping[str, Any], env_count: int) -> np.ndarray:
        """The costs [env_count, names] in the `info` of a vector environment's step."""
        amounts = np.zeros((env_count, len(self.names)), np.float32)
        for name, values in _get_costs(info).items():
            if name in self.names:
                try:
                    amounts[:, self.names.index(name)] = values
                except (TypeError, ValueError) as error:
                    raise InputError(
                        f"gym:{self._env_id}: info['costs'][{name!r}] must be one number a step."
                    ) from error
            elif name not in self._warned_names:
                self._warned_names.add(name)
                logger.warning(
                    f"gym:{self._env_id} reports the cost {name!r}, which is not measured. "
                    "List the names of all its costs in the environment's metadata['costs']."
                )
        return amounts


def _get_costs(info: Mapping[str, Any]) -> dict[str, Any]:
    """`info["costs"]` without Gymnasium's `_NAME` masks. Unreported entries are already 0."""
    costs = info.get("costs")
    if not isinstance(costs, Mapping):
        return {}
    return {
        str(name): values
        for name, values in costs.items()
        if not (str(name)[:1] == "_" and name[1:] in costs)
    }


def _discover_cost_names(env_id: str, envs: VectorEnv) -> set[str]:
    mask_reader = ActionMaskReader(env_id, envs.single_action_space, envs.num_envs)
    rng = np.random.default_rng(0)
    envs.action_space.seed(0)
    _, info = envs.reset(seed=0)
    names = set(_get_costs(info))
    needs_manual_reset = envs.metadata.get("autoreset_mode") in (AutoresetMode.DISABLED, "Disabled")
    for _ in range(PROBE_STEPS):
        actions = _sample_actions(envs, mask_reader.read_masks(info), rng)
        *_, terminated, truncated, info = envs.step(actions)
        names |= {*_get_costs(info), *_get_costs(info.get("final_info", {}))}
        if needs_manual_reset and np.logical_or(terminated, truncated).any():
            _, info = envs.reset()
    return names


def _sample_actions(
    envs: VectorEnv, masks: list[np.ndarray] | None, rng: np.random.Generator
) -> Any:
    """A random batch in `envs.action_space`, with no action that `masks` forbids."""
    if masks is None:
        return envs.action_space.sample()
    adapter = ActionAdapter(envs.single_action_space)
    continuous = rng.uniform(-1, 1, (envs.num_envs, adapter.spec.continuous_size))
    discrete = np.column_stack([(rng.random(mask.shape) - mask).argmax(axis=1) for mask in masks])
    return adapter.convert_actions(ActionTuple(continuous, discrete))

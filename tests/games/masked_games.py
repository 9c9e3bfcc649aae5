"""Gymnasium games that report `info["action_mask"]`."""

import copy
import functools
import itertools

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

_registration_ids = itertools.count()


class Strict(gymnasium.Env):
    """Observes its own random mask, and raises on a masked action. The final mask is all zeros."""

    observation_space = gymnasium.spaces.Box(0, 1, (4,))
    action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._steps_left = self.np_random.integers(2, 6)
        return self._sample_state()

    def step(self, action):
        if not self._mask[action]:
            raise RuntimeError(f"action {action} is masked by {self._mask}")
        self._steps_left -= 1
        observation, info = self._sample_state()
        return observation, float(action), not self._steps_left, False, info

    def _sample_state(self):
        self._mask = self.np_random.permutation(np.int8([1, 1, 0, 0])) * (self._steps_left > 0)
        return self._mask.astype(np.float32), {"action_mask": self._mask}


class ConstantMask(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(1)

    def __init__(self, action_space, mask):
        self.action_space = action_space
        self._info = {} if mask is None else {"action_mask": mask}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, copy.deepcopy(self._info)

    def step(self, action):
        return 0, 0.0, False, False, copy.deepcopy(self._info)


def register_constant_mask(action_space, mask):
    """Register a `ConstantMask` game, and return its `--env` value."""
    env_id = f"ConstantMask{next(_registration_ids)}-v0"
    gymnasium.register(env_id, functools.partial(ConstantMask, action_space, mask))
    return f"gym:{env_id}"


def make_strict_envs(num_envs, mode):
    return SyncVectorEnv([Strict] * num_envs, autoreset_mode=mode)


def make_partly_masked_envs(num_envs):
    masks = [np.int8([0, 1])] + [None] * (num_envs - 1)
    space = gymnasium.spaces.Discrete(2)
    return SyncVectorEnv([functools.partial(ConstantMask, space, mask) for mask in masks])


gymnasium.register("PartlyMasked-v0", vector_entry_point=make_partly_masked_envs)
for mode in AutoresetMode:
    entry_point = functools.partial(make_strict_envs, mode=mode)
    gymnasium.register(f"Strict{mode.value}-v0", vector_entry_point=entry_point)

"""Stable-Baselines3 PPO as a peer. Prints its progress as `mlagents-learn` does.

python benchmarks/sb3_peer.py banana|GYM_ID STEPS THREADS
"""

import argparse
import time

import gymnasium
import numpy as np
import torch
from mlagents_envs.base_env import ActionTuple
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv

from abcrl.games.banana.game import Banana

BEHAVIOR = "Banana?team=0"


class BananaVecEnv(VecEnv):
    def __init__(self):
        self._game = Banana(8, 0)
        observations = gymnasium.spaces.Box(-np.inf, np.inf, (44,))
        super().__init__(32, observations, gymnasium.spaces.MultiDiscrete([3, 3]))

    def reset(self):
        self._game.reset()
        return np.hstack(self._game.get_steps(BEHAVIOR)[0].obs)

    def step_async(self, actions):
        self._game.set_actions(BEHAVIOR, ActionTuple(discrete=actions))

    def step_wait(self):
        self._game.step()
        decision_steps, terminal_steps = self._game.get_steps(BEHAVIOR)
        infos = [{}] * self.num_envs
        if terminal_steps:
            terminal_observations = np.hstack(terminal_steps.obs)
            infos = [
                {"terminal_observation": obs, "TimeLimit.truncated": True}
                for obs in terminal_observations
            ]
        dones = np.full(self.num_envs, bool(terminal_steps))
        return (
            np.hstack(decision_steps.obs),
            (terminal_steps or decision_steps).reward.copy(),
            dones,
            infos,
        )

    def get_attr(self, name, indices=None):
        return [None] * self.num_envs

    def _return_false(self, *_, **__):
        return [False] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = _return_false


class ProgressCallback(BaseCallback):
    start_time = time.perf_counter()

    def _on_step(self):
        return True

    def _on_rollout_start(self):
        elapsed = time.perf_counter() - self.start_time
        print(f"Step: {self.num_timesteps}. Time Elapsed: {elapsed:.3f} s")


def make_doom_env(name):
    import abcrl.games.doom  # noqa: F401 (registers the tasks)

    return gymnasium.make(name)


def train_ppo(game, steps, threads):
    torch.set_num_threads(threads)
    if game == "banana":
        network = {"net_arch": [128, 128], "activation_fn": torch.nn.SiLU}
        model = PPO("MlpPolicy", BananaVecEnv(), 3e-4, 320, 1024, 3, policy_kwargs=network)
    else:  # ML-Agents' nature_cnn, one dense layer after it, and a shared critic
        network = {"net_arch": [128], "features_extractor_kwargs": {"features_dim": 128}}
        envs = make_vec_env(
            lambda: make_doom_env(game), 8, vec_env_cls=SubprocVecEnv if threads == 1 else None
        )
        model = PPO("CnnPolicy", envs, 3e-4, 32, 256, 1, policy_kwargs=network)
    model.learn(steps, ProgressCallback())
    model.env.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("game", help="banana, or a Gymnasium id")
    parser.add_argument("steps", type=int)
    parser.add_argument("threads", type=int)
    train_ppo(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()

"""The default method on Banana with transformed rewards, no episodes, and an unreached `max_steps`.

    python -m benchmarks.odd_rewards

The variants reach the trainer as Gymnasium environments, defined here. Every brain is then played
in the plain game, to compare with the one that `benchmarks.defaults` trains there.
"""

import argparse
import math
from pathlib import Path
from typing import ClassVar

import gymnasium
import numpy as np
from benchmarks.runs import SEEDS, Experiment, print_table
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from mlagents_envs.base_env import ActionTuple

from abcrl.games.banana.game import Banana

BEHAVIOR, STEPS = "Banana?team=0", 1_000_000
VARIANTS = {
    "Plain": {},
    "Times100": {"scale": 100},
    "Hundredth": {"scale": 0.01},
    "AllNegative": {"offset": -1},
    "Endless": {"endless": True},
    "Halved": {"scale": 0.5},
}


class TransformedRewardBanana(VectorEnv):
    """Each agent is one environment, and only whole arenas can step.

    The reward is `scale` · reward + `offset`.
    """

    metadata: ClassVar = {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(self, num_envs, scale=1, offset=0, endless=False):
        self.num_envs, self._endless = num_envs, endless
        self._transform_reward = np.poly1d([scale, offset])
        self.single_observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (44,))
        self.single_action_space = gymnasium.spaces.MultiDiscrete([3, 3])
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed=None, options=None):
        self._game = Banana(math.ceil(self.num_envs / Banana.agents_per_area), seed or 0)
        if self._endless:
            self._game.decisions_per_episode = 10**9
        self._game.reset()
        return np.hstack(self._game.get_steps(BEHAVIOR)[0].obs)[: self.num_envs], {}

    def step(self, actions):
        self._game.set_actions(BEHAVIOR, ActionTuple(discrete=actions))
        self._game.step()
        decision_steps, terminal_steps = self._game.get_steps(BEHAVIOR)
        truncated = np.full(self.num_envs, bool(terminal_steps))
        info = (
            {"final_obs": np.hstack(terminal_steps.obs), "_final_obs": truncated}
            if terminal_steps
            else {}
        )
        reward = self._transform_reward((terminal_steps or decision_steps).reward)
        return np.hstack(decision_steps.obs), reward, truncated & False, truncated, info


if __name__ != "__main__":  # a run imports this file by its name
    for name, options in VARIANTS.items():
        gymnasium.register(f"{name}-v0", vector_entry_point=TransformedRewardBanana, kwargs=options)


def make_experiment(name):
    return Experiment("trainer_configs/banana.yaml", f"gym:benchmarks.odd_rewards:{name}-v0", 32)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--output", type=Path, default=Path("results/odd_rewards"))
    parser.add_argument("--seeds", type=int, default=len(SEEDS))
    options = parser.parse_args()
    output_directory, seeds = options.output.absolute(), SEEDS[: options.seeds]
    baseline = make_experiment("Plain")
    runs = {
        name: make_experiment(name).train(output_directory / name, seeds=seeds)
        for name in [*VARIANTS][1:-1]
    }

    halved_directory = output_directory / "Halved"
    if not halved_directory.exists():
        baseline.train(halved_directory, seeds=seeds, patch_flags=[f"--stop-at={STEPS // 2}"])
        for marker in halved_directory.glob("*.done"):
            marker.unlink()
    runs["Halved at a resume"] = make_experiment("Halved").train(
        halved_directory, seeds=seeds, flags=["--resume"]
    )
    runs["max_steps 5e7"] = baseline.train(
        output_directory / "Long",
        {"max_steps": 50_000_000},
        seeds,
        patch_flags=[f"--stop-at={STEPS}"],
    )
    rows = {name: baseline.evaluate(variant_runs) for name, variant_runs in runs.items()}
    print_table("Odd rewards", rows)


if __name__ == "__main__":
    main()

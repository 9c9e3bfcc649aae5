"""Scripted trajectories that substitute for demonstrations, in a game with one branch."""

import numpy as np

from abcrl.humans.profile_files import save_profile
from abcrl.metrics.bands import Band, Profile
from abcrl.specs.trajectories import ActionTrajectory
from onnx_models.toy_brains import TURN


def make_steady_trajectories(count=4):
    """Each key is held for 6 to 14 decisions."""
    generator = np.random.default_rng(0)
    action_sequences = [
        generator.integers(3, size=60).repeat(generator.integers(6, 15, 60)) for _ in range(count)
    ]
    return [
        ActionTrajectory(np.zeros((len(actions), 0), np.float32), actions[:, None], f"{index}.demo")
        for index, actions in enumerate(action_sequences)
    ]


def make_profile(trajectories):
    return Profile(
        source="a script",
        features={"still": Band(0.3, 0.1)},
        branches=[3],
        turn=TURN.turn,
        decisions_per_second=10,
        tracks=trajectories,
        fingerprints=[trajectory.compute_digest() for trajectory in trajectories],
    )


def save_scripted_profile(path, trajectories):
    save_profile(make_profile(trajectories), path)
    return str(path)

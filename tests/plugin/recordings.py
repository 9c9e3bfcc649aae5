"""Recordings of a scripted player of the cue game."""

from pathlib import Path

import numpy as np
from mlagents_envs.base_env import BehaviorSpec

from abcrl.humans.writing import DemoWriter
from plugin.cue_game import CueGame


def write_recording(path, team, decisions=300, idle_value=0, error_rate=0):
    """Record a `team` of one agent. Every action but its answer is `idle_value`, 0 or 1.

    With probability `error_rate` the answer is inverted, and so, independently, are the others.
    """
    actions, rng = team.actions, np.random.default_rng(1)
    CueGame(team).reset()
    writer = DemoWriter(Path(path), "Bot", BehaviorSpec(list(team.sensors), actions))
    writer.begin([obs[0] for obs in team.steps[0].obs])
    for _ in range(decisions):
        action, answer = actions.empty_action(1), team.cue[0] ^ (rng.random() < error_rate)
        action.discrete[:] = action.continuous[:] = idle_value ^ (rng.random() < error_rate)
        if actions.discrete_size:
            action.discrete[:, 0] = answer
        else:
            action.continuous[:, 0] = answer - 0.5
        team.step(action)
        decision_steps, terminal_steps = team.steps
        steps = terminal_steps or decision_steps
        writer.add(action, steps.reward[0], [obs[0] for obs in steps.obs], bool(terminal_steps))
        if terminal_steps:
            writer.begin([obs[0] for obs in decision_steps.obs])
    writer.close()

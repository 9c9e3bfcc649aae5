"""The default method must learn alike when a constant is added to every reward."""

import pytest

from abcrl.play.brain_evaluator import evaluate_brain
from plugin.offset_game import EPISODE_LENGTH


# With 128 agents, the first 12,800 steps have no termination, as if episodes never ended.
@pytest.mark.parametrize(
    ("trainer", "lambd", "name", "offset", "agent_count", "min_accuracy"),
    [
        ("abc_ppo", 0.5, "StepCost-v0", -1, 64, 0.7),
        ("abc_ppo", 0.95, "StepCost-v0", -1, 64, 0.48),
        ("abc_ppo", 0.5, "SurvivalBonus-v0", 4, 128, 0.68),
        ("abc_vtrace", 0.5, "StepCost-v0", -1, 64, 0.7),
    ],
)
def test_default_method_learns_with_reward_offset(
    run_learn, trainer, lambd, name, offset, agent_count, min_accuracy
):
    settings = {
        "trainer_type": trainer,
        "threaded": False,  # so that the seed decides the result
        "max_steps": 100_000,
        "time_horizon": 16,
        "network_settings": {"hidden_units": 32},
        "hyperparameters": {
            "learning_rate": 0.005,
            "batch_size": 2048 if trainer == "abc_ppo" else 256,
            "buffer_size": 4096,
            "lambd": lambd,
        },
    }
    game = f"gym:plugin.offset_game:{name}"
    flags = ("--env", game, "--num-areas", str(agent_count))
    run = run_learn({"behaviors": {"Bot": settings}}, None, *flags)
    accuracy = evaluate_brain(run.directory, game).scores.mean() / EPISODE_LENGTH - offset
    assert accuracy > min_accuracy

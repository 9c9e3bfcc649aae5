import pytest

from abcrl.play.brain_evaluator import evaluate_brain


@pytest.mark.parametrize(("method", "scale"), [("none", 100), ("constant", 0.01), ("abc", 1)])
def test_vtrace_learns_cartpole_at_any_reward_scale(run_learn, method, scale):
    settings = {
        "trainer_type": "abc_vtrace",
        "max_steps": 200_000,
        "threaded": False,  # so that the seed decides the result
        "hyperparameters": {"human_like": {"method": method}},
        "reward_signals": {"extrinsic": {"strength": scale}},
    }
    game = "gym:CartPole-v1"
    run = run_learn({"behaviors": {"Pole": settings}}, None, "--env", game, "--num-areas", "16")
    assert evaluate_brain(run.directory, game).scores.mean() > 150

"""The decision rate that training uses, and its warnings about other rates."""

import pytest

from plugin.cue_game import Team


def make_config(**human_like):
    behavior = {
        "trainer_type": "abc_ppo",
        "max_steps": 64,
        "hyperparameters": {"batch_size": 32, "buffer_size": 32, "human_like": human_like},
        "network_settings": {"hidden_units": 8, "num_layers": 1},
    }
    return {"behaviors": {"Bot": behavior}}


@pytest.mark.parametrize(("config_rate", "expected"), [(None, 12.5), (5, 5)])
def test_training_defaults_to_built_in_rate(run_learn, caplog, config_rate, expected):
    config = make_config(decisions_per_second=config_rate) if config_rate else make_config()
    run = run_learn(config, None, "--env", "abcrl:banana")
    assert run.load_brain().card.human_like.decisions_per_second == expected
    assert ("is 5, but the game makes 12.5" in caplog.text) == bool(config_rate)


def test_fine_tune_reports_rate_of_source_brain(train, caplog):
    train(Team(), max_steps=64, human_like={"decisions_per_second": 10})
    assert "the decision rate went" not in caplog.text
    changes = {"max_steps": 64, "human_like": {"decisions_per_second": 25}}
    train(Team(), "--initialize-from", "run", run_id="tuned", **changes)
    assert "the decision rate went from 10 to 25 a second" in caplog.text

"""`learning_rate_schedule`, end to end."""

import numpy as np
import pytest
import yaml

from plugin.cue_game import CueGame, Team

RATE, ADVICE = 1e-4, "keeps learning_rate_schedule"


def train_with_schedule(train, schedule=None, *flags, **changes):
    hyperparameters = {"learning_rate": RATE}
    if schedule:
        hyperparameters["learning_rate_schedule"] = schedule
    return train(Team(), *flags, hyperparameters=hyperparameters, max_steps=2000, **changes)


@pytest.mark.parametrize(
    ("schedule", "changes"),
    [
        (None, {}),
        (None, {"trainer_type": "abc_poca"}),
        (None, {"trainer_type": "abc_vtrace"}),
        ("adaptive", {"human_like": {"method": "none"}}),
    ],
)
def test_adaptive_schedule_raises_low_rate(train, caplog, schedule, changes):
    run = train_with_schedule(train, schedule, **changes)
    assert max(run.get_curve("Policy/Learning Rate")) > 2 * RATE
    assert min(run.get_curve("Policy/Update KL")) > 0
    assert ADVICE not in caplog.text


@pytest.mark.parametrize("schedule", ["constant", "linear"])
def test_named_schedule_is_kept_with_one_message(train, caplog, schedule):
    rates = train_with_schedule(train, schedule).get_curve("Policy/Learning Rate")
    assert max(rates) <= RATE * 1.001
    assert (np.sign(np.diff(rates)) == -(schedule == "linear")).all()
    assert caplog.text.count(ADVICE) == 1


def test_method_none_defaults_to_linear_schedule(train, caplog):
    default, linear = (
        train_with_schedule(train, schedule, run_id=str(schedule), human_like={"method": "none"})
        for schedule in (None, "linear")
    )
    assert default.curves == linear.curves
    assert ADVICE not in caplog.text


def test_adaptive_factor_survives_resume_from_saved_config(train, run_learn):
    first = train_with_schedule(train)
    factor = first.training.learner.adaptive_rate.factor
    assert factor > 10
    saved = yaml.safe_load((first.directory / "configuration.yaml").read_bytes())["behaviors"]
    saved["Bot"] |= {"max_steps": 4000, "summary_freq": 400}
    resumed = run_learn({"behaviors": saved}, CueGame(Team()), "--resume")
    expected = RATE * first.training.learner.adaptive_rate.rate_factor * (1 - 2300 / 4000)
    assert resumed.get_curve("Policy/Learning Rate")[0] == pytest.approx(expected, rel=0.1)

"""A SAC run given to --initialize-from or --resume of an abcrl trainer."""

import pytest

from plugin.cue_game import CONTINUOUS, DISCRETE, Team


def train_sac(train, action_spec):
    """Returns the path of the run's checkpoint."""
    run = train(Team(actions=action_spec), "--env", "abcrl:cue", trainer_type="sac", max_steps=50)
    return run.directory / "Bot" / "checkpoint.pt"


@pytest.mark.parametrize(
    ("action_spec", "flags", "run_id", "remedy"),
    [
        (CONTINUOUS, ["--initialize-from", "run"], "new", "without --initialize-from"),
        (CONTINUOUS, ["--resume"], "run", "without --initialize-from"),
        (DISCRETE, ["--resume"], "run", "new --run-id, and name this run with --initialize-from"),
    ],
)
def test_sac_checkpoint_is_rejected_and_unchanged(train, action_spec, flags, run_id, remedy):
    path = train_sac(train, action_spec)
    content = path.read_bytes()
    with pytest.raises(SystemExit, match=rf"checkpoint\.pt is from a SAC run.*{remedy}"):
        train(Team(actions=action_spec), *flags, run_id=run_id, max_steps=300)
    assert path.read_bytes() == content


def test_discrete_sac_policy_initializes_run_with_warning(train, caplog):
    train_sac(train, DISCRETE)
    run = train(Team(), "--initialize-from", "run", run_id="new", max_steps=300)
    assert run.load_brain().card.steps >= 300
    assert "is from a SAC run, so only its policy is loaded" in caplog.text

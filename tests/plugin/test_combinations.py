"""Each trainer with all features combined: memory, every sensor type, groups and self-play."""

import numpy as np
import pytest
import torch

from abcrl.algorithms.learner import Learner
from abcrl.rollout.sequences import split_into_sequences
from abcrl.specs.sensors import SLIDER_SENSORS
from plugin.conftest import make_behavior_config
from plugin.cue_game import BUFFER, CAMERA, GOAL, HYBRID, VECTOR, CueGame, Team

TRAINERS = ["abc_ppo", "abc_poca", "abc_vtrace"]
LSTM = {"memory": {"sequence_length": 4, "memory_size": 8}}


@pytest.fixture
def add_update_hook(monkeypatch):
    """Registers a callback that receives the learner and the rollout before every update."""

    def add_hook(inspect_rollout):
        def update(learner, rollout, step, update=Learner.update):
            inspect_rollout(learner, rollout)
            return update(learner, rollout, step)

        monkeypatch.setattr(Learner, "update", update)

    return add_hook


@pytest.mark.parametrize("skill", [False, True])
@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_all_features_combined_share_conditioning_within_group(
    run_learn, add_update_hook, trainer_type, skill
):
    sensors, sampled_conditioning = (CAMERA, BUFFER, GOAL, VECTOR, *SLIDER_SENSORS), set()

    def inspect_rollout(_, rollout):
        batch = rollout.batch
        group_steps = np.column_stack([batch.group, batch.batch_id])
        with_conditioning = np.column_stack([group_steps, batch.conditioning])
        assert len(np.unique(with_conditioning, axis=0)) == len(np.unique(group_steps, axis=0))
        sampled_conditioning.update(map(tuple, batch.conditioning.tolist()))

    add_update_hook(inspect_rollout)
    teams = {
        f"Bot?team={index}": Team(sensors, HYBRID, group_size=2, is_masked=True) for index in (0, 1)
    }
    settings = make_behavior_config(
        Team(actions=HYBRID),
        {"skill": skill},
        trainer_type=trainer_type,
        max_steps=800,
        hyperparameters={"num_epoch": 1},
        network_settings=LSTM,
        self_play={"save_steps": 200, "team_change": 400, "swap_steps": 100},
    )
    brain = run_learn({"behaviors": {"Bot": settings}}, CueGame(teams)).load_brain()
    assert [*brain.observations.values()] == [sensor.shape for sensor in sensors]
    assert [len(set(column)) for column in zip(*sampled_conditioning, strict=True)] == [
        5,
        5 if skill else 1,
        1,
    ]


@pytest.mark.parametrize("length", [12, 0], ids=["episodes", "endless"])
def test_learner_reproduces_observation_delay(train, add_update_hook, length):
    errors = []

    @torch.no_grad()
    def inspect_rollout(learner, rollout):
        sequences = split_into_sequences(rollout, 4, 8)
        rows = sequences.rows[sequences.bootstrap_index >= 0]
        outputs = learner.actor.apply_output_layer(learner.recompute_hidden(rollout, rows))
        outputs = outputs.cpu().numpy()[rows.ravel() >= 0]
        errors.append(np.abs(outputs - rollout.batch.actor_outputs[rows[rows >= 0]]).max())

    add_update_hook(inspect_rollout)
    team = Team((CAMERA, VECTOR), HYBRID, episode_length=length, is_irregular=bool(length))
    frozen = {"learning_rate": 1e-12, "learning_rate_schedule": "constant"}
    train(
        team,
        human_like={"skill": True},
        hyperparameters=frozen,
        network_settings=LSTM,
        max_steps=1200,
    )
    assert len(errors) > 2
    assert max(errors) < 1e-5


@pytest.mark.parametrize("trainer_type", TRAINERS)
def test_skill_delay_lowers_score(train, trainer_type):
    team = Team(needs_memory=True, is_cue_always_visible=True, episode_length=6)
    card = (
        train(team, trainer_type=trainer_type, human_like={"skill": True}, max_steps=7000)
        .load_brain()
        .card
    )
    assert [point.reaction_ms for point in card.skills] == [500, 500, 400, 300, 200]
    scores = [point.score for point in card.skills]
    assert scores == sorted(scores)
    assert scores[0] < 4 < scores[-1] < 5.6  # it guesses until the delayed cue arrives


COMMON_TAGS = {
    *("Environment/Cumulative Reward", "Environment/Score", "Environment/Episode Length"),
    *("Policy/Entropy", "Policy/Extrinsic Value Estimate", "Policy/Learning Rate", "Policy/Beta"),
    *("Losses/Policy Loss", "Losses/Value Loss", "Is Training", "Controls/circles"),
    *(f"Costs/{name}" for name in ("shaking", "spinning", "jitter", "net_rotation", "still")),
    *("Costs/action_changes", "Costs/share_0_1"),
    *(f"Weights/{name}" for name in ("Lambda", "W", "h", "V_th", "alpha", "lambda_max")),
    *("Weights/V_avg", "Weights/V_max"),
}


@pytest.mark.parametrize(
    ("changes", "tags"),
    [
        ({"trainer_type": "abc_vtrace"}, {"Policy/Importance Weight", "Weights/spinning"}),
        ({"trainer_type": "abc_poca"}, {"Losses/Baseline Loss", "Weights/shaking"}),
        ({"human_like": {"method": "ab_cpo", "V_th": 8}}, {"Weights/Lagrange multiplier"}),
    ],
)
def test_tensorboard_has_documented_tags(train, changes, tags):
    run = train(Team(), max_steps=1000, reward_signals={"extrinsic": {"strength": 2}}, **changes)
    assert COMMON_TAGS | tags <= {tag for _, tag in run.curves}
    assert np.isfinite(np.concatenate([*run.curves.values()])).all()
    assert run.get_curve("Policy/Extrinsic Reward") == pytest.approx(2 * np.array(run.get_curve()))

"""Personas across a patch, and recordings that lack some of the game's actions."""

import itertools

import numpy as np
import pytest
import torch
from mlagents_envs.base_env import ActionSpec

from abcrl.algorithms.action_evaluator import ActionEvaluator
from abcrl.algorithms.reference_policy import PriorReference
from abcrl.games.lockstep import make_sensor_spec
from abcrl.humans.personas import load_humans
from abcrl.training import behavior_training
from abcrl.training.output_labels import MODE_LOGIT, get_mode_output_labels, get_mode_rows
from plugin.cue_game import DISCRETE, HYBRID, VECTOR, Team
from plugin.recordings import write_recording
from training.patched_runs import (
    STEP_COUNT,
    carry_over,
    compute_log_probs,
    make_rollout,
    make_training,
    randomize_weights,
    sample_observations,
)

OBSERVATIONS = sample_observations([VECTOR])


@pytest.fixture
def make_humans(tmp_path):
    def make(names, actions=HYBRID):
        paths = {name: tmp_path / f"{name}.demo" for name in names}
        for name, path in paths.items():
            if not path.exists():  # the lengths differ, as copies of one recording are refused
                write_recording(path, Team(actions=actions, agent_count=1), decisions=ord(name))
        return {"humans": {name: str(path) for name, path in paths.items()}}

    return make


def compute_reference_log_probs(training, rollout, reference=None):
    evaluator = ActionEvaluator(training.learner.action_head, rollout.batch)
    reference = reference or training.learner.reference
    return reference.compute_log_probs(rollout, evaluator)[:STEP_COUNT].numpy()


def test_reference_is_normalized_and_follows_prior_for_new_actions(make_humans):
    training = make_training(
        actions=ActionSpec(0, (2, 4, 2)), human_like=make_humans("a", DISCRETE)
    )
    for parameter in training.learner.reference.actor.parameters():
        parameter.data += parameter.requires_grad * torch.randn_like(parameter)
    rollout, prior = (
        make_rollout(training, OBSERVATIONS),
        PriorReference(training.learner.action_head),
    )
    tables = np.zeros((2, STEP_COUNT, 2, 4, 2))
    for actions in itertools.product(range(2), range(4), range(2)):
        rollout.batch.discrete[:] = actions
        for table, reference in zip(tables, (None, prior), strict=True):
            log_probs = compute_reference_log_probs(training, rollout, reference)
            table[(slice(None), *actions)] = np.exp(log_probs.sum(1))
    actual, expected = tables
    np.testing.assert_allclose(actual.sum((1, 2, 3)), 1, atol=1e-4)
    np.testing.assert_allclose(
        actual[:, :, 3].sum((1, 2)), expected[:, :, 3].sum((1, 2)), atol=1e-4
    )
    np.testing.assert_allclose(actual.sum((1, 2)), expected.sum((1, 2)), atol=1e-4)
    assert abs(actual.sum((2, 3)) - expected.sum((2, 3))).max() > 0.2  # the clone's own branch


def test_reference_follows_prior_for_new_axis(make_humans):
    training = make_training(actions=ActionSpec(3, (2, 3)), human_like=make_humans("a"))
    rollout = make_rollout(training, OBSERVATIONS, np.random.default_rng(0).random((STEP_COUNT, 3)))
    prior = PriorReference(training.learner.action_head)
    actual, expected = (compute_reference_log_probs(training, rollout, r) for r in (None, prior))
    np.testing.assert_allclose(actual[:, 2], expected[:, 2], atol=1e-4)
    assert abs(actual - expected)[:, 0].max() > 0.1


def test_discriminator_ignores_unrecorded_actions(make_humans):
    training = make_training(actions=ActionSpec(3, (2, 4, 2)), human_like=make_humans("a"))
    encode = training.learner.discriminator._encode_batch
    batch = make_rollout(training, OBSERVATIONS, discrete=np.zeros((STEP_COUNT, 3))).batch
    expected = encode(batch)[0]
    batch.sampled[:, 2], batch.discrete[:, 1:] = 1, [3, 1]
    assert torch.equal(encode(batch)[0], expected)
    batch.discrete[:, 1] = 2
    assert not torch.equal(encode(batch)[0], expected)


def test_new_run_masks_unrecorded_actions_and_explores_them_later(make_humans, monkeypatch):
    training = make_training(actions=ActionSpec(3, (2, 4, 2)), human_like=make_humans("a"))
    clones = []
    monkeypatch.setattr(behavior_training, "clone_policy", lambda *args: clones.append(args))
    training.prepare_reference(None)
    [(_, steps, _)] = clones
    masks = steps.batch.action_mask[steps.transition_start_rows]
    assert (masks == [1, 1, 1, 1, 1, 0, 1, 0]).all()
    assert training.explored_actions == HYBRID


@pytest.mark.parametrize(("names", "persona"), [("abc", 3), ("c", 0)])
def test_carry_over_keeps_persona_by_name(make_humans, tmp_path, names, persona):
    old = randomize_weights(make_training(human_like=make_humans("bc")))
    new = make_training(actions=ActionSpec(3, (2, 4, 2)), human_like=make_humans(names))
    plan, _ = carry_over(old, new, tmp_path)
    assert plan.notes[-1] == ("persona 'a' is new" if persona else "persona 'b' is gone")
    expected = compute_log_probs(old, make_rollout(old, OBSERVATIONS, persona=2))
    actual = compute_log_probs(new, make_rollout(new, OBSERVATIONS, persona=persona))
    np.testing.assert_allclose(actual.sum(1), expected.sum(1), atol=1e-3)


def test_carry_over_without_humans_folds_modes(make_humans, tmp_path):
    """With one mode in use, and no weight on the history that is lost, the fold is exact."""
    old, new = randomize_weights(make_training(human_like=make_humans("a"))), make_training()
    actor = old.learner.actor
    actor.from_history.data.zero_()
    rows = get_mode_rows(actor.state_dict(), get_mode_output_labels(actor.action_head))
    rows[MODE_LOGIT].bias[2] = 50
    old._mode_shares = np.eye(len(old._mode_shares))[2].tolist()
    carry_over(old, new, tmp_path)
    discrete = np.random.default_rng(0).integers([2, 3], size=(STEP_COUNT, 2))
    expected, actual = (
        compute_log_probs(t, make_rollout(t, OBSERVATIONS, discrete=discrete)) for t in (old, new)
    )
    np.testing.assert_allclose(actual[:, 2:], expected[:, 2:], atol=1e-3)


def test_load_humans_follows_changed_sensors(make_humans):
    changes = {"changed_sensors": {"vector": {"old_size": 4, "added": [0]}}}
    training = make_training([make_sensor_spec("vector", 5)], human_like=make_humans("a") | changes)
    settings = training.settings
    [values] = (
        load_humans(settings.humans, settings, training.spec).personas[0].episodes[0].observations
    )
    assert not values[:, 0].any()
    assert values[:, 1].all()

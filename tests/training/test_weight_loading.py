import numpy as np
import pytest
import torch
from mlagents_envs.base_env import ActionSpec

from abcrl.errors import InputError
from abcrl.games.lockstep import make_sensor_spec
from abcrl.policy.networks import update_normalization
from abcrl.training.new_actions import EXPLORATION_PROBABILITY, explore_new_actions
from plugin.cue_game import BUFFER, CAMERA, GOAL, RAYS, VECTOR
from training.patched_runs import (
    STEP_COUNT,
    carry_over,
    compute_log_probs,
    compute_values,
    make_rollout,
    make_training,
    randomize_weights,
    sample_observations,
)

LONGER = make_sensor_spec("vector", 6)
TWIN = make_sensor_spec("twin", 4)
LONGER_GOAL = GOAL._replace(shape=(3,))
MEMORY = {"memory": {"memory_size": 8}}
MORE_ACTIONS = ActionSpec(3, (2, 5, 3))


def assert_same_function(old, new, observations, new_observations):
    rollouts = make_rollout(old, observations), make_rollout(new, new_observations)
    expected, actual = (
        compute_log_probs(*p).sum(1) for p in zip((old, new), rollouts, strict=True)
    )
    assert np.ptp(expected) > 1
    np.testing.assert_allclose(actual, expected, atol=1e-3)
    np.testing.assert_allclose(*map(compute_values, (new, old), rollouts[::-1]), atol=1e-4)


@pytest.mark.parametrize("trainer", ["abc_ppo", "abc_poca", "abc_vtrace"])
@pytest.mark.parametrize(
    ("before", "after", "network"),
    [
        ((VECTOR, TWIN), (TWIN, RAYS, LONGER), MEMORY),
        ((VECTOR, CAMERA), (CAMERA, BUFFER, VECTOR), {}),
        ((BUFFER,), (CAMERA, VECTOR, BUFFER), {}),
        ((VECTOR, BUFFER), (BUFFER, LONGER), {"normalize": False}),
        ((GOAL, VECTOR), (LONGER, LONGER_GOAL), {}),
        ((GOAL, VECTOR), (RAYS, LONGER, LONGER_GOAL), {"num_layers": 1}),
        ((VECTOR,), (GOAL, VECTOR), {}),
        ((VECTOR,), (GOAL, VECTOR), {"num_layers": 1}),
    ],
)
def test_carry_over_additions_preserve_policy_and_critic(tmp_path, trainer, before, after, network):
    old = randomize_weights(make_training(before, trainer=trainer, **network))
    new = make_training(after, MORE_ACTIONS, trainer=trainer, **network)
    carry_over(old, new, tmp_path)
    observations, new_observations = sample_observations(before), sample_observations(after, 2)
    for sensor, values in zip(before, observations, strict=True):
        index = [item.name for item in after].index(sensor.name)
        new_observations[index][:, : values.shape[1]] = values
    for network in new.learner.networks:  # so that the new values are not scaled to 0
        for name, variance in network.named_buffers():
            if name.endswith("running_variance"):
                variance[variance > 1e20] = 1
    assert_same_function(old, new, observations, new_observations)


@pytest.mark.parametrize("trainer", ["abc_ppo", "abc_vtrace"])
def test_carry_over_wider_layers_preserve_function_and_learn(tmp_path, trainer):
    sensors = (CAMERA, VECTOR, BUFFER)
    old = randomize_weights(make_training(sensors, trainer=trainer, **MEMORY))
    new = make_training(sensors, trainer=trainer, hidden_units=12, memory={"memory_size": 12})
    carry_over(old, new, tmp_path)
    assert_same_function(old, new, *[sample_observations(sensors)] * 2)

    actor = new.learner.actor
    weight = actor.network_body._body_endoder.seq_layers[0].weight
    rollout, before = make_rollout(new, sample_observations(sensors)), weight.detach().clone()
    optimizer = torch.optim.SGD(actor.parameters(), 0.1)
    for _ in range(3):
        optimizer.zero_grad()
        new.learner.recompute_hidden(rollout, np.arange(STEP_COUNT)[None]).sum().backward()
        optimizer.step()
    assert (weight != before)[8:].any(1).all()


def test_carry_over_wider_poca_resets_only_critic(tmp_path, caplog):
    old = randomize_weights(make_training(trainer="abc_poca"))
    new = make_training(trainer="abc_poca", hidden_units=16)
    caplog.set_level("INFO", "abcrl.training.weight_loading")
    carry_over(old, new, tmp_path)
    assert "critic is reinitialized, because attention cannot be widened" in caplog.text
    observations = sample_observations([VECTOR])
    expected, actual = (compute_log_probs(t, make_rollout(t, observations)) for t in (old, new))
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("entry", "old_columns"),
    [
        ({}, [0, 1, 2, None, 3, 4, 5, None]),
        ({"old_size": 3, "added": [0]}, [None, 0, 1, 2, None, 3, 4, 5]),
        ({"old_size": 3, "added": [1], "removed": [0]}, [1, None, 2, None, 4, None, 5, None]),
    ],
)
def test_carry_over_stacked_sensor_follows_changed_sensors(tmp_path, entry, old_columns):
    before, after = (
        make_sensor_spec(f"StackingSensor_size2_VectorSensor_size{size}", 2 * size)
        for size in (3, 4)
    )
    old = randomize_weights(make_training([before], normalize=False))
    human_like = {"changed_sensors": {"VectorSensor": entry}}
    new = make_training([after], human_like=human_like, normalize=False)
    carry_over(old, new, tmp_path)
    [values], [new_values] = sample_observations([before]), sample_observations([after], 2)
    values *= np.isin(range(6), [column for column in old_columns if column is not None])
    for index, column in enumerate(old_columns):
        if column is not None:
            new_values[:, index] = values[:, column]
    assert_same_function(old, new, [values], [new_values])


def test_carry_over_removals_keep_what_remains(tmp_path):
    old = randomize_weights(make_training((TWIN, VECTOR), ActionSpec(3, (2, 3, 2))))
    new = make_training((VECTOR,))
    plan, _ = carry_over(old, new, tmp_path)
    assert plan.changes == ["twin is gone", "continuous action 2 is gone", "branch 2 is gone"]
    [values] = sample_observations([VECTOR])
    mean = old.learner.actor.network_body.processors[0].normalizer.running_mean.numpy()
    expected = compute_log_probs(old, make_rollout(old, [np.tile(mean, (len(values), 1)), values]))
    actual = compute_log_probs(new, make_rollout(new, [values]))
    np.testing.assert_allclose(actual, expected[:, [0, 1, 3, 4]], atol=1e-3)


def test_carry_over_normalizer_measures_new_values_from_first_batch(tmp_path):
    old, new = make_training(), make_training([LONGER])
    old.learner.actor.network_body.processors[0].normalizer.normalization_steps.fill_(10**7)
    carry_over(old, new, tmp_path)
    values = np.random.default_rng(0).normal(300, 50, (500, 6)).astype(np.float32)
    update_normalization(new.learner.actor, [values], np.arange(500))
    encoding = new.learner.actor.encode_observations([torch.from_numpy(values)])[:, 4:]
    np.testing.assert_allclose(encoding.mean(0), 0, atol=0.01)
    np.testing.assert_allclose(encoding.std(0), 1, atol=0.01)


@pytest.mark.parametrize("is_added", [True, False])
def test_carry_over_skill_change_keeps_play_at_top_skill(tmp_path, is_added):
    settings = [{}, {"skill": {"reaction_ms": [100, 100], "lapses": 0}}]
    old, new = (make_training(human_like=s) for s in (settings if is_added else settings[::-1]))
    randomize_weights(old)
    plan, _ = carry_over(old, new, tmp_path)
    assert plan.notes[0].startswith("skill is new" if is_added else "skill is gone")
    observations = [np.ones((STEP_COUNT + 1, 4), np.float32)]  # which a delay does not change
    expected, actual = (compute_log_probs(t, make_rollout(t, observations)) for t in (old, new))
    np.testing.assert_allclose(actual[1:], expected[1:], atol=1e-3)


def test_carry_over_adapts_self_play_snapshots(tmp_path):
    old, new = randomize_weights(make_training()), make_training([LONGER], MORE_ACTIONS)
    state = {"policy_snapshots": [{"Old": old.learner.actor.state_dict()}], "last_save": 7}
    _, carried = carry_over(old, new, tmp_path, state)
    assert list(carried) == ["policy_snapshots"]
    torch.testing.assert_close(
        carried["policy_snapshots"][0]["Bot"], new.learner.actor.state_dict()
    )


def test_explore_new_actions_sets_probability_of_confident_policy(tmp_path):
    old, new = randomize_weights(make_training()), make_training(actions=MORE_ACTIONS)
    old.learner.actor.action_model._discrete_distribution.branches[1].bias.data[2] += 20
    carry_over(old, new, tmp_path)
    continuous, discrete = np.zeros((STEP_COUNT, 3)), np.tile([0, 4, 1], (STEP_COUNT, 1))
    rollout = make_rollout(new, sample_observations([VECTOR]), continuous, discrete)
    assert np.exp(compute_log_probs(new, rollout)[:, [2, 4, 5]]).mean(0) == pytest.approx(
        [1, 0, 0], abs=1e-6
    )
    explore_new_actions(new.learner.actor, new.explored_actions, rollout)
    expected = [1 - EXPLORATION_PROBABILITY, *[EXPLORATION_PROBABILITY / 2] * 2]
    probabilities = np.exp(compute_log_probs(new, rollout)[:, [2, 4, 5]])
    np.testing.assert_allclose(probabilities, np.tile(expected, (STEP_COUNT, 1)), atol=0.02)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (
            {"sensors": [LONGER]},
            {},
            "vector: it shrank from 6 values to 4; in human_like.changed_s",
        ),
        ({}, {"sensors": [RAYS]}, "the game has none of its sensors"),
        (
            {"sensors": [CAMERA]},
            {"sensors": [CAMERA._replace(shape=(3, 30, 30))]},
            "its shape went",
        ),
        ({"sensors": [BUFFER]}, {"sensors": [BUFFER, BUFFER._replace(name="b")]}, "b is a further"),
        ({}, {"actions": ActionSpec(0, (3, 2))}, "too few controls are unchanged"),
        ({}, {"hidden_units": 4}, "hidden_units went from 8 to 4; set it back"),
        ({}, {"num_layers": 3}, "num_layers went from 2 to 3"),
        ({}, {"normalize": False}, "normalize went from true to false"),
        ({}, MEMORY, "memory_size went from 0 to 8"),
        (
            {"sensors": [GOAL]},
            {"sensors": [GOAL], "hidden_units": 9},
            "hypernetwork does not allow",
        ),
        ({"sensors": [GOAL, VECTOR]}, {}, "it needs a goal sensor"),
        ({"sensors": [CAMERA]}, {"sensors": [CAMERA], "vis_encode_type": "match3"}, "vis_encode"),
        (
            {},
            {"sensors": [VECTOR, TWIN], "human_like": {"changed_sensors": {"twin": {"was": "x"}}}},
            "twin was x, but the run had only vector",
        ),
        ({}, {"human_like": {"changed_sensors": {"x": {"new": True}}}}, "Valid choices: vector"),
        ({}, {"human_like": {"changed_sensors": {"vector": {"added": [0]}}}}, "give 'old_size'"),
        (
            {},
            {"human_like": {"changed_sensors": {"vector": {"old_size": 4, "added": [0]}}}},
            "a vector of 5 values",
        ),
    ],
)
def test_carry_over_refusal_names_cause(tmp_path, before, after, message):
    with pytest.raises(InputError, match=message):
        carry_over(make_training(**before), make_training(**after), tmp_path)


def test_carry_over_ignores_entry_that_run_has_applied(tmp_path):
    human_like = {"changed_sensors": {"vector": {"old_size": 4, "added": [0], "removed": [3]}}}
    old, new = (make_training(human_like=human_like) for _ in range(2))
    assert not carry_over(old, new, tmp_path)[0].changes

import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec, BehaviorSpec

from abcrl.evolution.export import export_genome
from abcrl.evolution.genome import (
    MAX_FAN_IN,
    MAX_WEIGHT,
    is_valid_genome,
    make_empty_genomes,
    mutate_genomes,
)
from abcrl.evolution.network import count_outputs, select_actions
from abcrl.games.lockstep import make_sensor_spec
from abcrl.onnx_models.runner import Brain
from abcrl.specs.sensors import add_component_sensors


def make_mutated_genomes(count, inputs, outputs, generations):
    genomes, rng = make_empty_genomes(count, inputs, outputs), np.random.default_rng(0)
    for _ in range(generations):
        mutate_genomes(genomes, rng)
    return genomes


def test_empty_genome_selects_rest_actions():
    actions = ActionSpec(1, (2, 3))
    genomes = make_empty_genomes(1, 4, count_outputs(actions))
    selected = select_actions(genomes, np.zeros(1, int), np.ones((1, 4), np.float32), actions)
    assert (selected.continuous.tolist(), selected.discrete.tolist()) == ([[0]], [[0, 0]])


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (22, 6), (300, 1)])
@pytest.mark.parametrize("generations", [10, 2000])
def test_mutate_genomes_keeps_validity_and_limits(inputs, outputs, generations):
    genomes = make_mutated_genomes(30, inputs, outputs, generations)
    assert genomes["hidden"].any()
    for genome in genomes:
        links = genome["links"][: genome["size"]]
        assert is_valid_genome(genome)
        assert len({(source, target) for source, target, _ in links}) == len(links)
        assert np.bincount(links["target"]).max(initial=0) <= MAX_FAN_IN
        assert (np.abs(links["weight"]) <= MAX_WEIGHT).all()
        assert set(range(1 + inputs, 1 + inputs + genome["hidden"])) <= set(links["source"])


@pytest.mark.parametrize(("field", "value"), [("source", -1), ("source", 99), ("target", 9999)])
def test_is_valid_genome_rejects_out_of_range_link(field, value):
    genome = make_mutated_genomes(1, 3, 2, 20)[0]
    genome["links"][field][0] = value
    assert not is_valid_genome(genome)


def test_select_actions_matches_manual_calculation():
    genomes = make_empty_genomes(1, 2, 1)
    genomes["hidden"], genomes["size"] = 1, 4
    genomes["links"][0, :4] = [(0, 3, -16), (1, 3, 64), (2, 4, 8), (3, 4, -16)]
    observations = np.array(
        [[0, 1], [0.5, 1], [9, -1]], np.float32
    )  # the hidden node is 0, 0.5 and 1
    selected = select_actions(genomes, np.zeros(3, int), observations, ActionSpec(1, ()))
    assert selected.continuous.ravel().tolist() == [0.25, 0, -0.75]


@pytest.mark.parametrize(
    "actions", [ActionSpec(0, (2,) * 6), ActionSpec(2, (3, 1, 4)), ActionSpec(3, ())]
)
@pytest.mark.parametrize("generations", [0, 15, 500])
def test_export_genome_gives_identical_actions(actions, generations):
    rng, agents = np.random.default_rng(0), 2000
    spec = add_component_sensors(
        BehaviorSpec([make_sensor_spec("a", 5), make_sensor_spec("b", 3)], actions)
    )
    gains = 2 ** rng.integers(-3, 4, 8).astype(np.float32)
    observations = (
        rng.standard_normal((agents, 14)) * rng.choice([0, 1, 50], (agents, 14))
    ).astype("f4")
    masks = [rng.random((agents, size)) < 0.3 for size in actions.discrete_branches]
    for mask in masks:
        mask[mask.all(axis=1), -1] = False
    genomes = make_mutated_genomes(4, 8, count_outputs(actions), generations)
    for index, genome in enumerate(genomes):
        expected = select_actions(
            genomes, np.full(agents, index), observations[:, :8] * gains, actions, masks
        )
        brain = Brain(export_genome(genome, gains, spec), spec)  # which checks Unity's contract
        obs = np.split(observations, [5, 8, 11], axis=1)
        actual = brain.select_actions(obs, masks or None, np.arange(agents), np.ones(agents, bool))
        assert np.array_equal(expected.continuous, actual.continuous)
        assert np.array_equal(expected.discrete, actual.discrete)

import numpy as np

from abcrl.rollout.conditioning_sampler import ConditioningSampler
from abcrl.specs.conditioning import ConditioningSpec

EQUAL_COUNTS = (1,) * ConditioningSpec.LEVEL_COUNT


def test_sample_conditioning_covers_grid_with_max_skill_twice():
    sampler = ConditioningSampler(True, np.random.default_rng(0))
    samples = [
        sampler.sample_conditioning(np.arange(10), np.zeros(10, int), EQUAL_COUNTS)
        for _ in range(6)
    ]
    counts = np.unique(np.concatenate(samples), axis=0, return_counts=True)[1]
    assert (counts.reshape(ConditioningSpec.TABLE_SHAPE) == [2, 2, 2, 2, 4]).all()


def test_sample_conditioning_is_shared_by_groupmates_that_start_apart():
    sampler, dials = ConditioningSampler(False, np.random.default_rng(0)), set()
    for _ in range(5):
        samples = [
            sampler.sample_conditioning(np.array(agents), np.full(len(agents), 7), EQUAL_COUNTS)
            for agents in ([0, 1], [2])
        ]
        (dial,) = set(ConditioningSpec.get_dial(np.concatenate(samples)))
        dials.add(dial)
    assert dials == set(ConditioningSpec.LEVELS)


def test_sample_conditioning_follows_dial_counts_for_every_persona():
    sampler, dial_counts = ConditioningSampler(False, np.random.default_rng(0), 3), (1, 1, 2, 2, 4)
    samples = [
        sampler.sample_conditioning(np.arange(6), np.zeros(6, int), dial_counts) for _ in range(5)
    ]
    conditioning = np.concatenate(samples)
    personas = ConditioningSpec.get_persona(conditioning)
    dial_indices = ConditioningSpec.get_dial_index(conditioning)
    for persona in (1, 2, 3):
        assert tuple(np.bincount(dial_indices[personas == persona])) == dial_counts

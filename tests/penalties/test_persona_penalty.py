"""Each persona's multiplier on the reward, and the default dial."""

import json
from functools import partial

import numpy as np
import pytest

from abcrl.penalties.dial_selection import MIN_PERSONA_DIAL
from abcrl.penalties.persona_penalty import (
    HUMAN_SCORE_FACTOR,
    MULTIPLIER_RANGE,
    PersonaPenalty,
    PersonaTarget,
)
from abcrl.specs.conditioning import ConditioningSpec
from penalties.method_factory import make_penalty_method, record_episodes

LEVELS = ConditioningSpec.LEVELS


def make_persona_penalty(**human_scores):
    personas = [PersonaTarget(name, 5, score, None) for name, score in human_scores.items()]
    create_method = partial(PersonaPenalty, personas=personas, has_observations=True)
    return make_penalty_method(create_method=create_method)


def simulate_updates(method, get_score, update_count=10):
    """`get_score` maps the dials and a persona's multiplier to the scores."""
    for _ in range(update_count):
        for index, multiplier in enumerate(method.compute_multipliers()):
            dials = np.tile(LEVELS, 4)
            record_episodes(method, get_score(dials, multiplier), dials, persona=index + 1)
        method.update_multipliers(0)
    return method


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (100, 0), (1, -30)])
def test_multiplier_rises_under_human_score_and_falls_over_it(scale, offset):
    strong, equal, weak, bot = np.array([20, 10, 5, 10]) * scale + offset
    method = make_persona_penalty(strong=strong, equal=equal, weak=weak, unscored=None)
    simulate_updates(method, lambda dials, _: bot + 0 * dials)
    strong, equal, weak, unscored = method.compute_multipliers()
    assert strong > 2 > 0.5 > weak
    assert (equal, unscored) == pytest.approx((1, 1))

    conditioning = ConditioningSpec.make_batch([1, 1, 0], persona=[1, 3, 3])
    strong_weight, weak_weight, free_weight = method.compute_cost_weights(conditioning)[:, -1]
    assert weak_weight / strong_weight == pytest.approx(strong / weak)
    assert free_weight == 0


def test_multiplier_converges_where_dial_1_scores_as_its_person():
    method = make_persona_penalty(a=10, b=12)
    simulate_updates(method, lambda dials, weight: 40 - 30 * dials + 2 * np.log(weight), 60)
    assert 10 + 2 * np.log(method.compute_multipliers()) == pytest.approx([10, 12], abs=0.1)


def test_multiplier_is_bounded_for_unreachable_score():
    method = simulate_updates(make_persona_penalty(a=100, b=1), lambda dials, _: 10 + 0 * dials, 40)
    assert method.compute_multipliers() == pytest.approx(MULTIPLIER_RANGE[::-1])


@pytest.mark.parametrize("human_score", [10, None], ids=["rewards", "no rewards"])
def test_default_dial_outscores_people(human_score):
    method = make_persona_penalty(a=human_score)
    simulate_updates(method, lambda dials, _: 20 - 10 * dials)
    score = 20 - 10 * method.select_default_dial()
    assert 10 * HUMAN_SCORE_FACTOR <= score < 10 * HUMAN_SCORE_FACTOR + 0.2


def test_default_dial_is_bounded_if_people_outscore_every_dial():
    method = simulate_updates(make_persona_penalty(a=50), lambda dials, _: 20 - 10 * dials)
    assert method.select_default_dial() == MIN_PERSONA_DIAL


def test_state_is_restored_by_persona_name():
    saved = simulate_updates(make_persona_penalty(b=20, c=5), lambda dials, _: 10 + 0 * dials, 3)
    method = make_persona_penalty(a=20, b=20)
    method.load_state_dict(json.loads(json.dumps(saved.state_dict())))
    assert method.compute_multipliers() == pytest.approx([1, saved.compute_multipliers()[0]])

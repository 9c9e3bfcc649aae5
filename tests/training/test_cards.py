"""A card's intervals, against the errors of many simulated runs, and its personas."""

from functools import partial

import numpy as np

from abcrl.penalties.persona_penalty import PersonaPenalty, PersonaTarget
from abcrl.specs.conditioning import ConditioningSpec
from abcrl.training.cards import make_card
from abcrl.training.summary import format_training_summary
from penalties.method_factory import make_penalty_method, record_episodes

LEVELS = ConditioningSpec.LEVELS


def test_margins_cover_true_values_in_95_percent_of_runs():
    rng, is_covered = np.random.default_rng(0), []
    for _ in range(40):
        method = make_penalty_method()
        for dial in np.tile(LEVELS, 15):
            shaking = rng.normal(20, 5)
            record_episodes(method, [rng.normal(10, 2)], dial, time_spent=100, shaking=shaking)
        card = make_card("Bot", 1, method)
        index = [measure.name for measure in card.measures].index("shaking")
        is_covered += [
            (
                abs(point.score - 10) <= point.score_margin,
                abs(point.figures[index] - 0.2) <= point.figure_margins[index],
            )
            for point in card.dial
        ]
    for share in np.mean(is_covered, axis=0):
        assert 0.88 < share < 0.99


def test_card_and_verdict_give_each_persona_its_own_score():
    personas = [PersonaTarget("camper", 5, 4, None), PersonaTarget("rusher", 5, 9, None)]
    create_method = partial(PersonaPenalty, personas=personas, has_observations=True)
    method = make_penalty_method(create_method=create_method)
    for persona, score in [(1, 5), (2, 8)] * 10:
        record_episodes(method, score + 20 * (1 - LEVELS), LEVELS, persona=persona)
    card = make_card("Bot", 1, method)
    assert [round(persona.dial[-1].score) for persona in card.personas] == [5, 8]
    assert "camper 5 against 4; rusher 8 against 9" in format_training_summary(card, method)

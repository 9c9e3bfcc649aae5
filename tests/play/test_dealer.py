from collections import Counter

import numpy as np
import pytest

from abcrl.play.dealer import RosterDealer, RosterEntry
from onnx_models.persona_brains import NAMES, make_persona_card

ENTRIES = [RosterEntry(persona="rusher", count=3), RosterEntry(persona="camper")]


def deal_personas(dealer, episode_start):
    entries = dealer.deal_entries(np.arange(len(episode_start)), np.array(episode_start))
    return [entry.persona for entry in entries]


@pytest.mark.parametrize("repeats", [1, 2])
def test_deal_entries_keeps_counts_when_episodes_end_apart(repeats):
    dealer, rng = RosterDealer(ENTRIES, make_persona_card(), 0), np.random.default_rng(0)
    previous = np.array(deal_personas(dealer, [True] * 4 * repeats))
    for _ in range(100):
        episode_start = rng.random(len(previous)) < 0.3
        personas = np.array(deal_personas(dealer, episode_start))
        assert Counter(personas.tolist()) == {"rusher": 3 * repeats, "camper": repeats}
        assert (personas == previous)[~episode_start].all()
        previous = personas


@pytest.mark.parametrize(
    ("entries", "expected"),
    [(ENTRIES, {"rusher": 9, "camper": 3}), ([RosterEntry()], dict.fromkeys(NAMES, 4))],
)
def test_deal_entries_to_one_agent_in_proportion(entries, expected):
    dealer = RosterDealer(entries, make_persona_card(), 0)
    assert Counter(deal_personas(dealer, [True])[0] for _ in range(12)) == expected

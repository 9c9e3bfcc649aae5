from types import SimpleNamespace

import attr
import numpy as np
import pytest
from mlagents_envs.base_env import ActionTuple

from abcrl.config.human_like import HumanLike
from abcrl.reports.comparison import build_headlines
from abcrl.reports.result import BrainResult
from onnx_models.toy_brains import TURN, make_toy_card
from play.scheduled_game import AgentSchedule, ScheduledGame
from play.solo import play

JITTERY_ACTIONS, SMOOTH_ACTIONS = [1, 2], [1, 2, 0, 0, 0, 0, 0, 0, 0, 0]


def make_result(name, actions, reward, settings=TURN, card=None, **fields):
    action_iterator = iter(actions * 1000)

    def select_action(_):
        return ActionTuple(discrete=np.array([[next(action_iterator)]]))

    episodes = play(ScheduledGame(AgentSchedule(100, reward=reward)), select_action, settings, 3)
    return BrainResult(
        name=name,
        behavior="Toy",
        brain=SimpleNamespace(card=card),
        episodes=episodes,
        **{"conditioning": {}} | fields,
    )


@pytest.mark.parametrize(
    ("rewards", "expected"),
    [
        ((1, 0.94), "B has 81% less flickering for 6% less score than A."),
        ((1, 1.5), "B has 81% less flickering and 50% more score than A."),
        ((1, 1), "B has 81% less flickering and the same score, compared with A."),
        ((1, 0.001), "for over 99% less score"),
        ((-1, -2), "and a score of -200, against"),
        ((0, 1), "and a score of 100, against"),
    ],
)
def test_build_headlines_uses_percentages_only_for_positive_scores(rewards, expected):
    plain = make_result("A", JITTERY_ACTIONS, rewards[0], HumanLike())
    smooth = make_result("B", SMOOTH_ACTIONS, rewards[1], HumanLike(), conditioning={"dial": 1})
    assert expected in build_headlines([plain, smooth])[0]
    assert build_headlines([smooth, plain]) == build_headlines([plain, smooth])


def test_build_headlines_compares_single_brain_with_dial_0():
    smooth = make_result("B", SMOOTH_ACTIONS, 0.5, conditioning={"dial": 1})
    assert build_headlines([smooth])[0].startswith("B has a score of 50.0, with shaking of")
    smooth.results_by_dial[0] = make_result("B", JITTERY_ACTIONS, 1)
    assert build_headlines([smooth])[0].endswith(
        "for 50% less score than the same brain at dial 0."
    )


def test_build_headlines_separates_reaction_time_from_dial():
    def make_skill_result(actions, reward, dial, skill):
        card = make_toy_card(human_like=attr.evolve(TURN, skill=True, decisions_per_second=10))
        conditioning = {"dial": dial, "skill": skill}
        return make_result("B", actions, reward, HumanLike(), card, conditioning=conditioning)

    plain = make_result("A", JITTERY_ACTIONS, 1, HumanLike())
    smooth = make_skill_result(SMOOTH_ACTIONS, 0.45, dial=1, skill=1)
    smooth.results_by_dial[0] = make_skill_result(JITTERY_ACTIONS, 0.5, dial=0, skill=1)
    assert build_headlines([plain, smooth]) == [
        "B has 81% less flickering and 55% less score than A, with a reaction time of 200 ms "
        "against 0 ms. The dial alone gives 81% less flickering for 10% less score than dial 0 at "
        "the same skill."
    ]
    smooth.results_by_dial.clear()
    assert build_headlines([plain, smooth])[0].endswith("200 ms against 0 ms.")

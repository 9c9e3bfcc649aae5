"""The Banana Collector sample's rules, against the built-in game."""

import numpy as np

from abcrl.games.banana.game import Banana
from abcrl.games.banana.rules import EPISODE_LENGTH
from games.scripted_players import seek_bananas
from unity.harness_client import convert_discrete_actions, stack_observations
from unity.sample_runner import DECISION_PERIOD

NAME = "Banana?team=0"


def test_sample_rules_match_built_in_game_exactly(unity):
    game, rng = Banana(areas=2, seed=7), np.random.default_rng(0)
    game.reset()
    unity.Play(True)
    unity.AddFields(2, 7, "")
    scores, observations = np.zeros(8), []
    unity.policy = lambda agents: (
        observations.append(stack_observations(agents))
        or convert_discrete_actions(actions.discrete)
    )

    for decision in range(EPISODE_LENGTH + 50):
        expected_observations = game.get_steps(NAME)[0].obs
        actions = seek_bananas(expected_observations)
        is_random = rng.random(8) < np.repeat([0.1, 0.9], 4)  # these reverse, and meet the walls
        actions.discrete[is_random] = rng.integers(3, size=(is_random.sum(), 2))
        unity.Step(DECISION_PERIOD)
        for actual, expected in zip(observations.pop()[:2], expected_observations, strict=True):
            np.testing.assert_array_equal(actual, expected)

        game.set_actions(NAME, actions)
        game.step()
        decision_steps, terminal_steps = game.get_steps(NAME)
        scores += terminal_steps.reward if len(terminal_steps) else decision_steps.reward
        assert [bot["reward"] for bot in unity.GetBotMetrics()] == scores.tolist(), decision
        if len(terminal_steps):
            assert scores.sum() > 20
            scores[:] = 0

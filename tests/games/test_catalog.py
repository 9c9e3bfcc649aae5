import pytest

from abcrl.errors import InputError
from abcrl.games.catalog import is_in_process, open_game


@pytest.mark.parametrize(
    ("env", "shapes", "continuous"),
    [
        ("abcrl:banana", [(42,), (2,)], 0),
        (" ABCRL: Banana + Dial+continuous=False ", [(42,), (2,), (3,), (3,)], 0),
        ("abcrl:banana+camera+continuous", [(3, 90, 160)], 2),
        ("abcrl:banana+camera=84", [(3, 84, 84)], 0),
    ],
)
def test_open_game_applies_options(env, shapes, continuous):
    spec = open_game(env, no_graphics=True).behavior_specs["Banana?team=0"]
    assert [sensor.shape for sensor in spec.observation_specs] == shapes
    assert spec.action_spec.continuous_size == continuous


@pytest.mark.parametrize(
    ("env", "areas", "message"),
    [
        ("abcrl:bananas", 1, "'bananas'. Valid choices: banana, lava"),
        ("abcrl:lava+camera", 1, "'camera'. Valid choices: continuous, dial"),
        ("abcrl:banana+dial=maybe", 1, "'dial' takes no value"),
        ("abcrl:banana+camera=big", 1, "no value or a whole number"),
        ("abcrl:banana+camera=0", 1, "20 to 256"),
        ("abcrl:banana", 0, "1 to 4096"),
        ("gym:Nothing-v0", 1, "gym:Nothing-v0"),
        ("gym:no_such_module:Nothing-v0", 1, "no_such_module"),
        ("gym:a:b:c", 1, "gym:module:ID"),
    ],
)
def test_open_game_rejects_invalid_env(env, areas, message):
    with pytest.raises(InputError, match=message):
        open_game(env, areas=areas)


def test_is_in_process_only_for_built_in_and_gym():
    assert all(map(is_in_process, ["abcrl:banana", "gym:CartPole-v1"]))
    assert not any(map(is_in_process, [None, "gym", r"C:\Builds\Game.exe", "abcrl/Game"]))

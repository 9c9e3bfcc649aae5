import pytest
from mlagents_envs.base_env import ActionSpec

from abcrl.config.human_like import HumanLike, Skill
from abcrl.config.loading import structure
from abcrl.errors import InputError
from abcrl.specs.controls import build_controls

ACTION_SPEC = ActionSpec(4, (3, 2, 40))


def build_controls_by_name(**human_like):
    controls = build_controls(structure(human_like, HumanLike, "config"), ACTION_SPEC)
    return {control.name: control for control in controls}


def test_build_controls_defaults():
    by_name = build_controls_by_name()
    assert list(by_name) == [
        *(f"continuous_{n}" for n in range(4)),
        *(f"branch_{n}" for n in range(3)),
    ]
    assert [name for name, control in by_name.items() if control.free] == ["branch_2"]


def test_build_controls_configured_names_and_kinds():
    by_name = build_controls_by_name(
        turn={"continuous": 0, "degrees": 45},
        controls={
            "yaw": {"continuous": 0},
            "move": {"continuous": [2, 3]},
            "strafe": {"branch": 0, "directions": [-1, 0, 1]},
        },
    )
    kinds = {name: control.kind for name, control in by_name.items()}
    assert list(kinds.items())[:4] == [
        ("yaw", "axis"), ("continuous_1", "axis"), ("move", "stick"), ("strafe", "keys"),
    ]  # fmt: skip
    assert [name for name, control in by_name.items() if control.is_turn] == ["yaw"]
    assert by_name["strafe"].rest == 1


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"a": {"branch": 3}}, "controls.a.branch is 3, which the game lacks"),
        ({"a": {"continuous": [1, 9]}}, "controls.a.continuous is 9"),
        ({"a": {"branch": 1, "rest": 2}}, "has the actions 0 to 1"),
        ({"a": {"branch": 1, "directions": [0, 1, -1]}}, "Give 2 numbers"),
        ({"a": {"branch": 0}, "b": {"branch": 0}}, "in both 'a' and 'b'"),
        ({"a": {"continuous": 0, "presses_per_minute": 5}}, "is for a 'branch'"),
        ({"a": {"branch": 0, "free": True, "presses_per_minute": 5}}, "has no limit"),
        ({"a": {"branch": 0, "hold": True}}, "'hold' exempts"),
        ({"a": {}}, "either 'branch' or 'continuous'"),
        ({"branch_1": {"branch": 0}}, "another action goes by that name"),
    ],
)
def test_build_controls_invalid_config(config, message):
    with pytest.raises(InputError, match=message):
        build_controls_by_name(controls=config)


@pytest.mark.parametrize(
    ("configured", "expected"),
    [(True, Skill()), ("no", None), ({"reaction_ms": [100, 900]}, Skill(reaction_ms=[100, 900]))],
)
def test_skill_range_from_flag_or_ranges(configured, expected):
    assert structure({"skill": configured}, HumanLike, "config").skill_range == expected

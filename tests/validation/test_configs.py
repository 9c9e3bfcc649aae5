import pytest
from mlagents_envs.base_env import (
    ActionSpec,
    BehaviorSpec,
    DimensionProperty,
    ObservationSpec,
    ObservationType,
)

from abcrl.validation.configs import check_config, check_evolution
from abcrl.validation.findings import GameSpecs
from humans import wire

SENSOR = ObservationSpec((1,), (DimensionProperty.NONE,), ObservationType.DEFAULT, "vector")
GAME = GameSpecs("Builds/Game", {"Bot": BehaviorSpec([SENSOR], ActionSpec(1, ()))}, {})


def write_demo(path, values):
    path.parent.mkdir(exist_ok=True)
    sensors = [wire.encode_sensor([1], [0], "vector")]
    records = [wire.encode_record(continuous=[value], sensors=sensors) for value in [0, *values]]
    path.write_bytes(wire.encode_demo(records, branches=(), continuous=1))
    return str(path)


def check_behavior(game=None, **behavior):
    config = {"behaviors": {"Bot": {"trainer_type": "abc_ppo"} | behavior}}
    return check_config(config, "bot.yaml", game)


@pytest.fixture(params=["humans", "gail", "behavioral_cloning", "evolution"])
def check_recording(request):
    """Checks a config that names a recording under one of the keys that take one."""

    def check_recording(path, game):
        if request.param == "evolution":
            return check_evolution({"human_like": {"humans": path}}, "bot.yaml", game)
        sections = {
            "humans": {"hyperparameters": {"human_like": {"humans": path}}},
            "gail": {"reward_signals": {"gail": {"demo_path": path}}},
            "behavioral_cloning": {"behavioral_cloning": {"demo_path": path}},
        }
        return check_behavior(game, **sections[request.param])

    return check_recording


@pytest.mark.parametrize("game", [None, GAME], ids=["no game", "game"])
def test_check_rejects_all_zero_recording(tmp_path, check_recording, game):
    [problem] = check_recording(write_demo(tmp_path / "idle.demo", [0, 0]), game).problems
    assert "idle.demo: holds only zeros" in problem


@pytest.mark.parametrize("game", [None, GAME], ids=["no game", "game"])
def test_check_notes_out_of_range_recording(tmp_path, check_recording, game, caplog):
    findings = check_recording(write_demo(tmp_path / "mouse.demo", [0, 6]), game)
    assert not findings.problems
    [note] = findings.notes
    assert "mouse.demo: continuous action 0 lies beyond ±1" in note
    assert not caplog.messages


@pytest.mark.parametrize("trainer_type", ["abc_ppo", "abc_poca", "abc_vtrace", "ppo", "poca"])
def test_check_notes_buffer_larger_than_max_steps(trainer_type):
    findings = check_behavior(
        trainer_type=trainer_type, max_steps=500_000, hyperparameters={"buffer_size": 1_000_000}
    )
    [note] = findings.notes
    assert note.startswith(
        "behaviors.Bot: max_steps (500,000) can never fill buffer_size (1,000,000)"
    )


def test_check_accepts_large_sac_replay_buffer():
    findings = check_behavior(trainer_type="sac", hyperparameters={"buffer_size": 1_000_000})
    assert not findings.problems and not findings.notes


def test_check_tests_default_buffer_size_only_if_used():
    config = {"default_settings": {"trainer_type": "abc_ppo", "max_steps": 100}}
    assert check_config(config, "bot.yaml", None).notes
    for name, is_used in [("Bot", False), ("Other", True)]:
        config["behaviors"] = {name: {"max_steps": 50_000}}
        notes = check_config(config, "bot.yaml", GAME).notes
        assert any("default_settings: max_steps (100)" in note for note in notes) == is_used


def check_humans(humans, game=None):
    return check_behavior(game, hyperparameters={"human_like": {"humans": humans}})


@pytest.mark.parametrize("game", [None, GAME], ids=["no game", "game"])
def test_check_reports_personas(tmp_path, game):
    write_demo(tmp_path / "Zoë/a.demo", [1] * 60)
    write_demo(tmp_path / "Mia/a.demo", [1] * 30)
    findings = check_humans(str(tmp_path), game)
    assert findings.details["personas"]["behaviors.Bot"] == [
        {"name": "Mia", "minutes": pytest.approx(0.05), "score": None},
        {"name": "Zoë", "minutes": pytest.approx(0.1), "score": None},
    ]
    assert not findings.notes


def test_check_notes_patch_and_unshared_sensor(tmp_path):
    spec = BehaviorSpec([SENSOR, SENSOR._replace(name="Radar")], ActionSpec(1, (2,)))
    findings = check_humans(
        write_demo(tmp_path / "a.demo", [1]), GAME._replace(behaviors={"Bot": spec})
    )
    assert "Radar is not used" in findings.notes[0]
    assert "recorded before a patch: branch 0 is new" in findings.notes[1]


@pytest.mark.parametrize(
    ("humans", "cause"),
    [
        ({"camper": [".", "gone.demo"]}, "humans.camper[1]: gone.demo does not exist"),
        ({}, "has 0 personas"),
        ({"camper": []}, "'camper' has an empty path or list"),
        ({"camper": None}, "humans.camper: has no value"),
        ({" ": "."}, "a blank name"),
        ({"camper": {"Tom": "."}}, "humans.camper: needs text"),
    ],
)
def test_check_rejects_invalid_personas(humans, cause):
    [problem] = check_humans(humans).problems
    assert cause in problem

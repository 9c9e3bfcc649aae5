"""The people in these tests are scripts, and the brains have the same policies."""

import json

import numpy as np
import pytest
from mlagents_envs.base_env import ActionSpec, BehaviorSpec
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.errors import InputError
from abcrl.games.lockstep import make_sensor_spec
from abcrl.games.pointing.game import SPEC
from onnx_models.toy_brains import save_model
from reports.pointing_players import (
    make_player_brain,
    write_player_directory,
    write_player_recording,
)

NAMES = ["camper", "rusher"]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("personas")
    write_player_directory(directory / "people", NAMES)
    for name, model in {
        "personas": make_player_brain(NAMES),
        "renamed": make_player_brain(["a", "b"]),
        "stock": make_player_brain(),
        "drifting": make_player_brain(drift=0.5),
        "stuck": make_player_brain(drift=2),
    }.items():
        save_model(model, directory / f"{name}.onnx")
    return directory


@pytest.fixture
def run_evaluate(directory, monkeypatch):
    def run(*arguments, humans="people"):
        common = ["--env", "abcrl:pointing", "--episodes", "6", "--num-areas", "6"]
        command = ["evaluate", *arguments, *common, "--humans", str(humans)]
        return CliRunner().invoke(app, command, catch_exceptions=False)

    monkeypatch.chdir(directory)
    return run


def test_evaluate_pairs_each_persona_with_its_person(run_evaluate):
    output = run_evaluate(
        "personas.onnx", "--json", "--require", "*.identified>=0.9", "--require", "RUSHER.score>99"
    )
    printed = json.loads(output.stdout)
    (brain,) = printed["brains"]
    assert [entry["name"] for entry in brain["personas"]] == NAMES
    for entry in brain["personas"]:
        person, others = entry["person"], entry["other_people"]
        assert entry["plays_persona"] and entry["taken_for"][entry["name"]] > 0.9
        assert entry["score"]["mean"] == pytest.approx(person["score"]["mean"], abs=4)
        assert person["identified"]["mean"] > 0.9
        for similar in (entry, person):
            assert similar["told_apart"]["low"] < 0.55
            assert similar["human_distance"]["mean"] < others["human_distance"]["mean"] / 4
        assert others["told_apart"]["mean"] > 0.9
    accuracies = [entry["told_apart"]["mean"] for entry in brain["personas"]]
    assert brain["persona_means"]["told_apart"] == pytest.approx(np.mean(accuracies))
    assert [check["met"] for check in printed["requirements"]] == [True, True, False]
    assert output.exit_code == 1


def test_evaluate_with_persona_flag_compares_only_that_person(run_evaluate):
    (brain,) = json.loads(run_evaluate("personas.onnx", "--json", "--persona", "Rusher").stdout)[
        "brains"
    ]
    (entry,) = brain["personas"]
    assert (entry["name"], brain["setting"]["persona"]) == ("rusher", "rusher")
    assert brain["told_apart"]["people_clips"] == 24
    assert brain["told_apart"]["low"] < 0.55


def test_evaluate_compares_unmatched_brains_with_every_person(run_evaluate):
    printed = json.loads(run_evaluate("stock.onnx", "renamed.onnx", "--json").stdout)
    stock, renamed = printed["brains"]
    camper, rusher = stock["personas"]
    assert camper["identified"]["mean"] > 0.9 > 0.1 > rusher["identified"]["mean"]
    assert not any(entry["plays_persona"] for entry in [camper, *renamed["personas"]])
    assert "renamed plays 'a', 'b', and --humans has 'camper', 'rusher'" in str(printed["notes"])


def test_human_distance_ranks_brains_that_are_always_told_apart(run_evaluate):
    arguments = ["stuck.onnx", "drifting.onnx", "--json", "--require", "human_distance<=90%"]
    output = run_evaluate(*arguments, humans="people/camper")
    stuck, drifting = json.loads(output.stdout)["brains"]
    assert stuck["told_apart"]["mean"] == drifting["told_apart"]["mean"] == 1
    assert stuck["human_distance"]["low"] > drifting["human_distance"]["high"]
    assert output.exit_code == 0
    difference = stuck["observation_differences"][0]  # the cursor's x, at the right edge
    assert difference["name"].endswith("[0]") and difference["bot"][-1] > 0.95


@pytest.mark.parametrize(
    ("transform", "size", "is_compared"),
    [
        (np.zeros_like, 7, False),
        (lambda obs: np.tile(obs, 2), 14, False),
        (lambda obs: obs[:3], 3, True),
    ],
    ids=["constant", "unshared", "padded"],
)
def test_unusable_observations_do_not_reveal_bot(
    run_evaluate, tmp_path, transform, size, is_compared
):
    spec = BehaviorSpec([make_sensor_spec(f"VectorSensor_size{size}", size)], SPEC.action_spec)
    for seed in (1, 2, 3):
        write_player_recording(tmp_path / f"{seed}.demo", 1, seed, transform, spec)
    printed = json.loads(run_evaluate("stock.onnx", "--json", humans=tmp_path).stdout)
    (brain,) = printed["brains"]
    assert brain["told_apart"]["mean"] < 0.65
    assert len(brain.get("observation_differences", [])) == 3 * is_compared
    assert ("sees only actions" in str(printed["notes"])) != is_compared


def test_actions_added_after_recording_do_not_reveal_bot(run_evaluate, tmp_path):
    spec = SPEC._replace(action_spec=ActionSpec(2, ()))  # the recordings have no click
    for seed in (1, 2):
        write_player_recording(tmp_path / f"{seed}.demo", 1, seed, np.zeros_like, spec)
    printed = json.loads(run_evaluate("stock.onnx", "--json", humans=tmp_path).stdout)
    assert printed["brains"][0]["told_apart"]["mean"] < 0.7
    assert "actions that were added" in str(printed["notes"])


def test_require_unknown_persona_lists_choices(run_evaluate):
    with pytest.raises(InputError, match="a persona's name and a dot: 'camper'"):
        run_evaluate("stock.onnx", "--require", "mia.score>0", humans="people/camper")

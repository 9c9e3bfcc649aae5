import json
import math
from pathlib import Path
from unittest import mock

import attr
import pytest
from mlagents.plugins import all_trainer_settings, all_trainer_types
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.errors import InputError
from abcrl.games.catalog import open_game
from abcrl.onnx_models.card import DialPoint
from abcrl.specs.sensors import make_cost_sensor
from abcrl.validation import findings
from executables import write_build
from onnx_models.toy_brains import make_toy_brain, make_toy_card, save_model
from plugin.cue_game import VECTOR, CueGame, Team

TURN = "turn: {branch: 1, degrees: [0, 24, -24]}"


def run_check(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def write_config(tmp_path):
    def write(human_like=TURN, behavior="Banana", extra_keys=""):
        path = tmp_path / "bot.yaml"
        path.write_text(
            f"behaviors:\n  {behavior}:\n    trainer_type: abc_ppo\n    {extra_keys}\n"
            f"    hyperparameters: {{human_like: {{{human_like}}}}}"
        )
        return path

    return write


def test_check_valid_config(write_config):
    extra_keys = "costs: {action_changes: }, skill: true, controls: {move: {branch: 0, free: true}}"
    result = run_check(write_config(f"{TURN}, {extra_keys}"), "--env", "abcrl:banana")
    assert result.exit_code == 0
    assert "bot.yaml: the config is valid, and fits abcrl:banana" in result.stdout


@pytest.mark.parametrize(
    ("keys", "needs_game", "message"),
    [
        ({"human_like": TURN + ", h: 0"}, False, "human_like.h: must be > 0"),
        ({"human_like": "humans: Gone/"}, False, "human_like.humans: Gone does not exist"),
        (
            {"extra_keys": "behavioral_cloning: {demo_path: x}"},
            False,
            "demo_path: x does not exist",
        ),
        ({"human_like": "costs: {jrek: }"}, True, "jerk"),
        ({"human_like": "costs: {sway: {type: jrek}}"}, False, "jerk"),
        ({"human_like": "controls: {fire: {branch: 2}}"}, True, "controls.fire.branch is 2"),
        ({"human_like": "controls: {move: {branch: 0, rest: 3}}"}, True, "actions 0 to 2"),
        ({"human_like": "skill: true, W: 1"}, False, "'skill' needs the default method"),
        ({"human_like": "costs: {jerk: {wieght: 2}}"}, False, "Did you mean weight?"),
        ({"human_like": "costs: {jerk: }"}, True, "needs continuous actions"),
        ({"human_like": "turn: {branch: 7, degrees: [1, -1]}"}, True, "Valid choices: branch: 0"),
        ({"human_like": "turn: {branch: 1, degrees: [1, -1]}"}, True, "Give 3 numbers"),
        ({"behavior": "Other: {}\n  Bannana"}, True, "Name one of them Banana"),
    ],
)
def test_check_invalid_config(write_config, keys, needs_game, message):
    path = write_config(**keys)
    assert run_check(path).exit_code == (0 if needs_game else 1)
    result = run_check(path, "--env", "abcrl:banana")
    assert result.exit_code == 1
    assert result.stderr.startswith(str(path))
    assert message in result.stderr


@pytest.mark.parametrize(
    ("env", "message"), [("abcrl:banana+continuous", "game lacks"), ("Gone/Game", "no Unity build")]
)
def test_check_uses_env_path_of_config(write_config, env, message):
    path = write_config()
    path.write_text(f"{path.read_text()}\nenv_settings: {{env_path: '{env}'}}")
    assert message in run_check(path).stderr


def test_check_notes_unusual_values(write_config):
    assert "Note" not in run_check(write_config(), "--env", "abcrl:banana").stdout
    result = run_check(write_config("turn: {branch: 1, degrees: [0, 300, -300]}"))
    assert result.exit_code == 0
    assert "300° in one decision" in result.stdout


def test_check_game_reported_cost(write_config, monkeypatch):
    path = write_config("costs: {bump: {limit: 0.01}}")
    assert "the game has to report it" in run_check(path).stdout
    for reported, exit_code in (("bump", 0), ("crash", 1)):
        game = CueGame({"Banana": Team((VECTOR, make_cost_sensor([reported])))})
        monkeypatch.setattr(findings, "open_game", lambda *_, game=game, **__: game)
        result = run_check(path, "--env", "gym:Game")
        assert (result.exit_code, "Note" in result.stdout) == (exit_code, False)
    assert "The game reports crash" in result.stderr
    assert "Did you mean limit?" in run_check(write_config("costs: {bump: {limt: 1}}")).stderr


def test_check_crashing_build(write_config, tmp_path):
    arguments_file = tmp_path / "arguments"
    source = f"print(*sys.argv, file=open({str(arguments_file)!r}, 'w'), flush=True)\nsys.exit(3)"
    build = write_build(tmp_path / "Game", source)
    with pytest.raises(InputError, match=r"Game.* code 3"):
        run_check(write_config(), "--env", build)
    assert "-nographics" in arguments_file.read_text()


class LateGame(CueGame):
    """Each behavior's agents spawn at a step of their own."""

    def __init__(self, **spawns):
        super().__init__({name: Team() for name in spawns})
        self.spawns, self.steps = spawns, 0

    @property
    def behavior_specs(self):
        specs = super().behavior_specs
        return {name: specs[name] for name in specs if self.steps >= self.spawns[name]}

    def step(self):
        self.steps += 1


@pytest.mark.parametrize("spawns", [{"Banana": 3}, {"Banana": 5000}, {"Other": 0, "Banana": 30}])
def test_check_late_spawning_agents(write_config, monkeypatch, spawns):
    monkeypatch.setattr(findings, "open_game", lambda *_, **__: LateGame(**spawns))
    path = write_config("turn: {branch: 7, degrees: [1, -1]}", "Other: {}\n  Banana")
    assert "turn.branch is 7" in run_check(path, "--env", "Game").stderr


def test_check_behavior_that_never_spawns(write_config, monkeypatch):
    monkeypatch.setattr(findings, "open_game", lambda *_, **__: LateGame(Banana=0))
    result = run_check(write_config(behavior="Boss: {}\n  Banana"), "--env", "Game")
    assert "behaviors.Boss: no agent of this behavior appeared" in result.stdout
    monkeypatch.setattr(findings, "open_game", lambda *_, **__: LateGame(Banana=math.inf))
    monkeypatch.setattr(findings, "SPAWN_TIMEOUT_SECONDS", 0)
    with pytest.raises(InputError, match="no agent asked for a decision"):
        run_check(write_config(), "--env", "Game")


def test_check_bare_init_path(write_config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_config(extra_keys="init_path: Banana-500.pt")
    assert "in the run that --initialize-from names" in run_check(path).stdout
    path.write_text(path.read_text() + "\ncheckpoint_settings: {initialize_from: base}")
    checkpoint = Path("results/base/Banana/Banana-500.pt")
    assert f"{checkpoint} does not exist" in run_check(path).stderr
    checkpoint.parent.mkdir(parents=True)
    checkpoint.touch()
    assert run_check(path).exit_code == 0


OTHER_PLUGIN = """
import attr

@attr.s(auto_attribs=True)
class Settings:
    epsilon: float = 0.1

def register():
    return {"dqn": object}, {"dqn": Settings}
"""


def test_check_other_plugin_trainer(write_config, tmp_path, monkeypatch):
    other = "Other: {trainer_type: dqn, hyperparameters: {%s: 5}}\n  Banana"
    assert (
        "another plugin's, install it" in run_check(write_config(behavior=other % "epsilon")).stderr
    )
    (tmp_path / "dqn_plugin.py").write_text(OTHER_PLUGIN)
    (installed := tmp_path / "dqn_plugin-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: dqn_plugin\nVersion: 1")
    (installed / "entry_points.txt").write_text("[mlagents.trainer_type]\nd = dqn_plugin:register")
    monkeypatch.syspath_prepend(tmp_path)
    with mock.patch.dict(all_trainer_settings), mock.patch.dict(all_trainer_types):
        assert run_check(write_config(behavior=other % "epsilon")).exit_code == 0
        assert "option epsilom" in run_check(write_config(behavior=other % "epsilom")).stderr


def test_check_brain_card_and_spec(tmp_path):
    toy = save_model(make_toy_brain(card=make_toy_card(W=0.25)), tmp_path / "run" / "Toy.onnx")
    assert "    W: 0.25\n" in run_check(toy.parent).stdout
    assert "does not fit abcrl:banana" in run_check(toy, "--env", "abcrl:banana").stderr

    (spec,) = open_game("abcrl:banana").behavior_specs.values()
    shapes = [sensor.shape for sensor in spec.observation_specs]
    fitting = save_model(
        make_toy_brain(shapes, spec.action_spec.discrete_branches), tmp_path / "fit.onnx"
    )
    assert run_check(fitting, "--env", "abcrl:banana").exit_code == 0


def test_check_json_continues_after_invalid_file(write_config, tmp_path):
    (tmp_path / "bad.onnx").write_text("not a brain")
    (tmp_path / "evolve.yaml").write_text("env: abcrl:platformer\nmutants: 0")
    sweep = tmp_path / "sweep.yaml"
    sweep.write_text("base: bot.yaml\nenvs: abcrl:banana\nvariants: {A: , B: }")
    files = [tmp_path / "bad.onnx", tmp_path / "gone.yaml", tmp_path / "evolve.yaml"]
    result = run_check(*files, write_config(), sweep, "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["ok"]) == (1, False)
    assert [entry["ok"] for entry in report["files"]] == [False, False, False, True, True]
    assert "mutants" in report["files"][2]["problems"][0]
    assert report["files"][4]["details"] == {"runs": 6}


def test_check_formats_card_lists(tmp_path):
    point = DialPoint(dial=0, score=1 / 3, own_score=0, shaking=0, spinning=0, figures=[2 / 3, 1.0])
    card = make_toy_card(dial=[point, attr.evolve(point, dial=1.0)])
    lines = run_check(
        save_model(make_toy_brain(card=card), tmp_path / "Toy.onnx")
    ).stdout.splitlines()
    points = [line.strip() for line in lines if "figures: [0.6667, 1]" in line]
    assert [line[:24] for line in points] == [f"- dial: {dial}, score: 0.3333" for dial in (0, 1)]

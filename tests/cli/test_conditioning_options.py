"""--dial, --skill, --persona and --sliders."""

import json

import pytest
from PIL import Image
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.errors import InputError
from abcrl.onnx_models.contract import validate_brain
from abcrl.play import brain_evaluator
from abcrl.reports import animation
from onnx_models.banana_brains import make_banana_brain
from onnx_models.persona_brains import make_persona_brain
from onnx_models.toy_brains import make_toy_brain, save_model
from play.scheduled_game import AgentSchedule, ScheduledGame
from reports.conditioned_brains import make_conditioned_banana_brain, make_conditioned_toy_brain

BANANA = ["--env", "abcrl:banana", "--episodes", "4", "--num-areas", "1"]


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(make_conditioned_banana_brain(), tmp_path / "run/Banana.onnx")
    save_model(make_banana_brain(), tmp_path / "plain/Banana.onnx")
    save_model(make_conditioned_toy_brain(), tmp_path / "teams/Striker.onnx")
    save_model(make_conditioned_toy_brain(skill=None), tmp_path / "teams/Goalie.onnx")
    save_model(make_toy_brain(), tmp_path / "teams/Referee.onnx")
    save_model(make_persona_brain(), tmp_path / "personas/Toy.onnx")


def run_abcrl(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def evaluate_as_json(*arguments):
    return json.loads(run_abcrl("evaluate", "--json", *BANANA, *arguments))["brains"][0]


def test_export_conditioning_matches_evaluate():
    setting = ["--dial", "0.8", "--skill", "0.25"]
    printed = run_abcrl("export", "run", "--to", "Assets", *setting)
    assert "at dial 0.8 and skill 0.25" in printed
    assert validate_brain("Assets/Banana.onnx").card.sensors == []
    as_trained, tried, shipped = (
        evaluate_as_json("run"),
        evaluate_as_json("run", *setting),
        evaluate_as_json("Assets/Banana.onnx"),
    )
    assert as_trained["setting"] == {"dial": 0.3, "skill": 1}
    assert shipped["setting"] == tried["setting"] == {"dial": 0.8, "skill": 0.25}
    assert shipped["features"] == tried["features"] != as_trained["features"]


def test_export_sliders_replace_fixed_export():
    run_abcrl("export", "run", "--to", "Assets")
    assert "obeys the sliders" in run_abcrl("export", "run", "--to", "Assets", "--sliders")
    assert validate_brain("Assets/Banana.onnx").has_dial


def test_export_persona_is_fixed_and_listed():
    assert "draws one of its personas" in run_abcrl("export", "personas", "--to", "Assets")
    printed = run_abcrl(
        "export", "personas", "--to", "Assets", "--persona", "Rusher", "--dial", "1"
    )
    assert "as 'rusher' at dial 1 and skill 1, where training suggests a score of 16." in printed
    assert "'camper'  score 10, human score 10, 5 min of recordings" in printed
    assert validate_brain("Assets/Toy.onnx").card.setting.persona == "rusher"
    assert "component's Persona" in run_abcrl("export", "personas", "--to", "Assets", "--sliders")


@pytest.mark.parametrize("command", [["export", "--to", "Assets"], ["evaluate"], ["serve"]])
def test_unknown_persona_lists_valid_names(command):
    with pytest.raises(InputError, match=r"--persona is 'tom'.* has 'Zoë', 'camper', 'rusher'"):
        run_abcrl(*command, "personas", "--persona", "tom")


def test_check_prints_each_dial_point_of_a_persona():
    lines = run_abcrl("check", "personas").splitlines()
    start = next(index for index, line in enumerate(lines) if "- name: rusher" in line)
    assert [line.strip()[:20] for line in lines[start + 1 :]] == [
        "dial:",
        "- dial: 0, score: 20",
        "- dial: 1, score: 16",
    ]


def test_export_applies_overrides_where_supported():
    run_abcrl("export", "teams", "--to", "Assets", "--dial", "1", "--skill", "0")
    striker, goalie, referee = (
        validate_brain(f"Assets/{name}.onnx").card for name in ("Striker", "Goalie", "Referee")
    )
    assert (striker.setting.skill, goalie.setting.skill, goalie.setting.dial) == (0, 1, 1)
    assert referee is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--sliders", "--dial", "1"], "Give --sliders or those"),
        (["run", "--sliders", "--ml-agents", "2"], "ML-Agents 3 or later"),
        (["run", "--dial", "70"], "from 0 to 1"),
        (["run", "--skill", "nan"], "from 0 to 1"),
        (["plain", "--dial", "1"], "sets a dial brain"),
        (["teams/Goalie.onnx", "--skill", "0"], "skill: true"),
    ],
)
def test_export_invalid_overrides(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        run_abcrl("export", "--to", "Assets", *arguments)
    assert not (tmp_path / "Assets").exists()


def test_serve_skill_needs_skill_brain():
    with pytest.raises(InputError, match="skill: true"):
        run_abcrl("serve", "plain", "--skill", "0.5")


def test_evaluate_plays_each_conditioning_once(monkeypatch):
    plays, play = [], brain_evaluator.BrainEvaluator.play_brains
    monkeypatch.setattr(
        brain_evaluator, "open_game", lambda *_, **__: ScheduledGame(AgentSchedule(200))
    )
    monkeypatch.setattr(
        brain_evaluator.BrainEvaluator,
        "play_brains",
        lambda *arguments, **extra: plays.append(arguments[2]) or play(*arguments, **extra),
    )
    options = ["--json", "--report=r.html", "--episodes=1", "--dial=0.2", "--skill=0.5"]
    (brain,) = json.loads(run_abcrl("evaluate", "teams/Striker.onnx", *options))["brains"]
    assert len(plays) == len(set(plays)) == 10
    assert all(overrides.dial == 0.2 or overrides.skill == 0.5 for overrides in plays)
    assert [point["skill"] for point in brain["skills"]] == [0, 0.25, 0.5, 0.75, 1]
    assert brain["dial"][1]["shaking"] == brain["skills"][2]["shaking"] == brain["shaking"]


def test_evaluate_gif_layout_and_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(animation, "MAX_GIF_BYTES", 100_000)
    monkeypatch.setattr(animation, "_DURATION_SECONDS", 3)
    gif, command = tmp_path / "bots.gif", ["evaluate", "plain", "run", "--json", "--gif=bots.gif"]
    with pytest.raises(InputError, match="has a map"):
        run_abcrl(*command)
    gif.write_bytes(b"a cat")
    with pytest.raises(InputError, match="exists already"):
        run_abcrl(*command, *BANANA)
    for extra in (["--force"], []):
        run_abcrl(*command, *BANANA, *extra)
    with Image.open(gif) as image:
        assert 10 < image.n_frames < 60
        assert image.width > 1.5 * image.height
    assert gif.stat().st_size <= 100_000

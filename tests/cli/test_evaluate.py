import json

import pytest
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.errors import InputError
from abcrl.games.banana.game import Banana
from games.random_game import run_game_client
from onnx_models.banana_brains import make_banana_brain
from onnx_models.toy_brains import make_toy_brain, save_model


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(make_banana_brain(), tmp_path / "[red]plain/Banana.onnx")
    save_model(make_banana_brain(dial=True), tmp_path / "calm/Banana.onnx")
    save_model(make_toy_brain(), tmp_path / "toy.onnx")


def run_evaluate(*arguments):
    common = ["evaluate", "--env", "abcrl:banana", "--episodes", "8", "--num-areas", "2"]
    return CliRunner().invoke(app, [*common, *arguments], catch_exceptions=False).stdout


def evaluate_as_json(*arguments):
    return json.loads(run_evaluate("--json", *arguments))["brains"]


def test_evaluate_prints_table_and_writes_report(tmp_path):
    printed = run_evaluate("[red]plain")
    assert "[red]plain" in printed
    assert f"{evaluate_as_json('[red]plain')[0]['shaking']['mean']:.3f} ±" in printed
    assert "Spins a minute" in (tmp_path / "abcrl-report.html").read_text("utf-8")


def test_evaluate_json_unique_names_and_no_report(tmp_path):
    plain, calm = evaluate_as_json("[red]plain/Banana.onnx", "calm/Banana.onnx")
    assert plain["name"] != calm["name"]
    assert (plain["episodes"], plain["decisions"], plain["rate_unit"]) == (8, 4000, "a minute")
    assert calm["score"]["low"] < calm["score"]["mean"] < calm["score"]["high"]
    assert calm["setting"] == {"W": 0.5, "h": 1, "V_th": -5}
    assert not list(tmp_path.glob("*.html"))


@pytest.mark.parametrize("override", [["--W", "0.05"], ["--V_th", "30"], ["--h", "1000"]])
def test_evaluate_weight_overrides(override):
    assert (
        evaluate_as_json("calm", *override)[0]["shaking"]["mean"]
        > evaluate_as_json("calm")[0]["shaking"]["mean"] * 1.3
    )


def test_evaluate_config_and_profile(tmp_path):
    (tmp_path / "bot.yaml").write_text("human_like: {turn: {branch: 0, degrees: [0, 6, -6]}}")
    (tmp_path / "people.yaml").write_text(
        "{format: 1, source: a script, branches: [3, 3], features: {still: {mean: 0.5, sd: 0.1}}}"
    )
    (brain,) = evaluate_as_json("calm", "--config", "bot.yaml", "--humans", "people.yaml")
    assert brain["spins"]["mean"] == pytest.approx(12, abs=0.5)  # it always goes forward
    assert brain["humans"]["source"] == "a script"
    assert brain["humans"]["features"]["still"]["in_band"] is False


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["toy.onnx"], "toy.onnx does not fit the game"),
        (["[red]plain", "--W", "1"], "--W sets a dial brain"),
        (["calm", "--report", "toy.onnx"], "ends in .html"),
    ],
)
def test_evaluate_invalid_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        run_evaluate(*arguments)


def test_evaluate_unity_game_matches_in_process():
    in_process = evaluate_as_json("calm")
    with run_game_client(Banana) as port:
        arguments = ["evaluate", "calm", "[red]plain", "--json", "--base-port", str(port)]
        arguments += ["--episodes", "8", "--num-areas", "2"]
        printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    calm, plain = json.loads(printed)["brains"]
    assert calm["features"] == in_process[0]["features"]
    assert plain["shaking"]["mean"] > 2 * calm["shaking"]["mean"]


def test_evaluate_metrics_per_control():
    (brain,) = evaluate_as_json("calm")
    names = [measure["name"] for measure in brain["measures"]]
    assert names[0] == "circles"
    assert brain["flickers_turn"]["mean"] > brain["flickers_branch_0"]["mean"]
    assert all("mean" in brain[name] for name in [*names, "spins", "net_rotation", "jitter"])
    printed = run_evaluate("[red]plain")
    assert printed.index("Circles a") < printed.index("Shaking") < printed.index("turn: flickers")


def test_evaluate_overwrites_only_own_report(tmp_path):
    (tmp_path / "index.html").write_text("<h1>Our game</h1>")
    with pytest.raises(InputError, match=r"index\.html exists already"):
        run_evaluate("[red]plain", "--report", "index.html")
    for flags in (["--force"], []):
        assert "Report: index.html" in run_evaluate("[red]plain", "--report", "index.html", *flags)


def test_evaluate_keeps_study_page(tmp_path):
    (tmp_path / "study.html").write_text('<meta name="generator" content="abcrl">')
    (tmp_path / "study.key.json").touch()
    with pytest.raises(InputError, match=r"study\.html exists already"):
        run_evaluate("calm", "--report", "study.html")

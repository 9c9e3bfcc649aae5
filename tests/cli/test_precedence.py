"""Flags, then the config, then the card, then the game, then the profile: in every command."""

import json
from pathlib import Path

import attr
import pytest
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.config.human_like import HumanLike, Turn
from abcrl.config.sweep import read_sweep
from abcrl.games.banana.game import Banana
from abcrl.onnx_models.contract import validate_brain
from abcrl.reports import server_tables
from abcrl.sweeps.plan import plan_jobs
from games.random_game import run_game_client
from humans.test_recorder import record_random_play
from onnx_models.toy_brains import make_toy_brain, make_toy_card, save_model

GAME = Banana().human_like
# The brain below always takes action 1 of branch 0, and action 0 of the game's own turn.
CARD = HumanLike(turn=Turn(branch=0, degrees=[0, 36, -36]), decisions_per_second=5)
CONFIG_TURN = "turn: {branch: 0, degrees: [0, 72, -72]}"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)


def run_abcrl(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def write_config(human_like, extra_keys=""):
    Path("bot.yaml").write_text(f"human_like: {{{human_like}}}\n{extra_keys}")
    return "bot.yaml"


def write_brain(human_like):
    card = make_toy_card(behavior="Banana", human_like=human_like)
    model = make_toy_brain([(42,), (2,)], (3, 3), bias=[0, 99, 0, 99, 0, 0], card=card)
    return save_model(model, Path("Banana.onnx").resolve())


def evaluate_as_json(*arguments):
    options = "--env=abcrl:banana", "--episodes=1", "--num-areas=1", "--json"
    return json.loads(run_abcrl("evaluate", *arguments, *options))["brains"][0]


@pytest.mark.parametrize(
    ("human_like_text", "card", "spins_a_minute"),
    [
        (f"{CONFIG_TURN}, decisions_per_second: 2", CARD, 24),
        (CONFIG_TURN, CARD, 150),
        ("window: 4", CARD, 75),
        ("window: 4", attr.evolve(CARD, decisions_per_second=None), 75),
        ("window: 4", HumanLike(), 0),
    ],
    ids=["config", "game's rate over card's", "card", "game's rate", "game"],
)
def test_evaluate_setting_precedence(human_like_text, card, spins_a_minute):
    spins = evaluate_as_json(write_brain(card), "--config", write_config(human_like_text))["spins"][
        "mean"
    ]
    assert spins == pytest.approx(spins_a_minute, rel=0.02)


def test_evaluate_illegal_from_config_then_card():
    path = write_brain(attr.evolve(CARD, illegal=[{0: 1}]))
    shares = [
        evaluate_as_json(path, "--config", write_config(human_like_text))["features"]["illegal"][
            "mean"
        ]
        for human_like_text in ("window: 4", "illegal: {0: 2}")
    ]
    assert shares == [1, 0]


def test_serve_falls_back_to_card(monkeypatch):
    snapshots = []

    def stop_at_first_snapshot(servers):
        snapshots.extend(snapshot for snapshot in servers[0].snapshots if snapshot.costs)
        if snapshots:
            raise KeyboardInterrupt

    monkeypatch.setattr(server_tables, "build_status_display", stop_at_first_snapshot)
    with run_game_client(Banana) as port:
        run_abcrl(
            "serve",
            write_brain(CARD),
            "--port",
            port,
            "--status-interval",
            "0.25",
            "--config",
            write_config("decisions_per_second: 2"),
        )
    (snapshot,) = snapshots
    assert snapshot.decisions_per_second == 2
    assert "spinning" in snapshot.costs  # which takes a turn


def test_evolve_setting_precedence():
    file = write_config(
        "decisions_per_second: 2", "env: abcrl:lava\niterations: 9\npopulation: 1\nmutants: 1"
    )
    result = json.loads(run_abcrl("evolve", file, "--env=abcrl:banana", "--iterations=1", "--json"))
    card = validate_brain(result["brain"]).card
    assert (card.behavior, result["iteration"]) == ("Banana", 1)
    assert (card.human_like.decisions_per_second, card.human_like.turn) == (2, GAME.turn)


@pytest.mark.parametrize(
    ("human_like_text", "branch"),
    [(CONFIG_TURN, 0), ("window: 4", 1), (f"{CONFIG_TURN}, decisions_per_second: 2", 1)],
    ids=["config", "game", "a config of another game"],
)
def test_profile_setting_precedence(human_like_text, branch):
    record_random_play(Path("a.demo"))
    profile = json.loads(
        run_abcrl("profile", "a.demo", "--config", write_config(human_like_text), "--json")
    )
    assert (profile["turn"]["branch"], profile["decisions_per_second"]) == (branch, 12.5)


@pytest.mark.parametrize(
    ("base", "dead_zone"),
    [("", 5), ("dead_zone: 7", 7), ("turn: {continuous: 0, degrees: 9}", 3)],
)
def test_sweep_dead_zone_precedence(base, dead_zone):
    trainer = f"{{trainer_type: abc_ppo, hyperparameters: {{human_like: {{{base}}}}}}}"
    Path("sweep.yaml").write_text(
        f"base: {{behaviors: {{Banana: {trainer}}}}}\nenvs: abcrl:banana+continuous\nseeds: 1\n"
        "variants: {A: {human_like: {turn: {continuous: 1, degrees: 24}, dead_zone: 5}}}"
    )
    (job,) = plan_jobs(read_sweep(Path("sweep.yaml")))
    assert job.evaluation.measures["Banana"].dead_zone == dead_zone

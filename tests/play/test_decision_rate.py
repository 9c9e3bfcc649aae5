"""A built-in game's decision rate is used, and a brain's different rate is reported."""

import threading
from functools import partial

import pytest
from typer.testing import CliRunner

from abcrl.cli import app
from abcrl.config.human_like import HumanLike
from abcrl.games.protocol.ports import find_free_port
from abcrl.onnx_models.watcher import BrainWatcher
from abcrl.play import brain_evaluator
from abcrl.reports.evaluation import evaluate_brains
from abcrl.serving import server as server_module
from abcrl.serving.server import Server
from abcrl.validation.configs import check_config
from onnx_models.toy_brains import TURN, make_toy_brain, make_toy_card, save_model
from play.scheduled_game import AgentSchedule, ScheduledGame


def save_banana_brain(directory, rate):
    card = make_toy_card(behavior="Banana", human_like=HumanLike(decisions_per_second=rate))
    return save_model(make_toy_brain([(42,), (2,)], (3, 3), card=card), directory / "Banana.onnx")


def evaluate_with_rate(brain, env, config_rate=None):
    """The decision rate of the figures, and the notes as one string."""
    config = None
    if config_rate:
        config = brain.with_name("bot.yaml")
        config.write_text(f"human_like: {{decisions_per_second: {config_rate}}}")
    evaluation = evaluate_brains([brain], env, config=config, episodes=1, areas=1, for_report=False)
    return evaluation.results[0].episodes.settings.decision_rate, " ".join(evaluation.notes)


@pytest.mark.parametrize(("card_rate", "trained_rate"), [(5, 5), (None, 10)])
def test_evaluate_prefers_built_in_rate_to_card(tmp_path, card_rate, trained_rate):
    rate, notes = evaluate_with_rate(save_banana_brain(tmp_path, card_rate), "abcrl:banana")
    assert rate == 12.5
    assert f"was trained for {trained_rate} decisions a second, but plays at 12.5" in notes


def test_evaluate_has_no_rate_note_when_rates_agree(tmp_path):
    _, notes = evaluate_with_rate(save_banana_brain(tmp_path, 12.5), "abcrl:banana", 12.5)
    assert "decisions a second" not in notes


def test_evaluate_reports_config_rate_that_contradicts_game(tmp_path):
    rate, notes = evaluate_with_rate(save_banana_brain(tmp_path, 12.5), "abcrl:banana", 2)
    assert rate == 2
    assert "decisions_per_second is 2, but the game makes 12.5" in notes
    assert "was trained for" not in notes


def test_evaluate_reports_config_rate_that_differs_from_brain(tmp_path, monkeypatch):
    monkeypatch.setattr(
        brain_evaluator, "open_game", lambda *_, **__: ScheduledGame(AgentSchedule(4))
    )
    brain = save_model(make_toy_brain(card=make_toy_card(human_like=TURN)), tmp_path / "Toy.onnx")
    _, notes = evaluate_with_rate(brain, None, 50)
    assert "Toy.onnx was trained for 10 decisions a second, but plays at 50" in notes


def test_server_uses_rate_of_connected_built_in_game(tmp_path, monkeypatch):
    monkeypatch.setattr(server_module, "SNAPSHOT_SECONDS", 1e-9)
    messages, snapshots, stop_event = [], [], threading.Event()
    server = Server(
        port=find_free_port(),
        brains=BrainWatcher([save_banana_brain(tmp_path, 5)]),
        log=messages.append,
        stop_event=stop_event,
        timeout_wait=30,
    )

    def stop_at_first_snapshot():
        snapshots.extend(server.snapshots)
        return bool(snapshots)

    monkeypatch.setattr(stop_event, "is_set", stop_at_first_snapshot)
    run_client = partial(CliRunner().invoke, app, ["game", "banana", f"--port={server.port}"])
    client = threading.Thread(target=run_client, daemon=True)
    client.start()
    server.run()
    client.join(30)
    assert snapshots[0].decisions_per_second == 12.5
    assert "was trained for 5 decisions a second, but plays at 12.5" in " ".join(messages)


def test_check_uses_built_in_rate_and_reports_contradiction(tmp_path):
    profile = tmp_path / "people.yaml"
    profile.write_text(
        "{format: 2, source: us, branches: [3, 3], decisions_per_second: 12.5,"
        " features: {action_changes: {mean: 0.3, sd: 0.1}}}"
    )

    def check_human_like(**human_like):
        behavior = {"trainer_type": "abc_ppo", "hyperparameters": {"human_like": human_like}}
        config = {"behaviors": {"Bot": behavior}, "env_settings": {"env_path": "abcrl:banana"}}
        return check_config(config, "bot.yaml", None)

    assert check_human_like(humans=str(profile)).problems == []
    notes = check_human_like(decisions_per_second=2).notes
    assert "decisions_per_second is 2, but the game makes 12.5" in " ".join(notes)

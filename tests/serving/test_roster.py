import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rich.console import Console

from abcrl.cli.serve import command
from abcrl.errors import InputError
from abcrl.games.protocol.ports import find_free_port
from abcrl.onnx_models.contract import validate_brain
from abcrl.onnx_models.watcher import BrainWatcher
from abcrl.play.dealer import RosterEntry
from abcrl.play.overrides import ConditioningOverrides
from abcrl.reports.server_tables import build_status_display
from abcrl.serving import server as server_module
from abcrl.serving.roster import Roster, read_roster
from abcrl.serving.status import format_status_line
from onnx_models.persona_brains import PERSONA_SPEC, make_persona_brain
from onnx_models.toy_brains import TURN, make_toy_brain, save_model
from play.scheduled_game import AgentSchedule
from serving.scripted_client import ScriptedClient, replace_brain

ROSTER = """
Toy:
  - {persona: Rusher, skill: 0.25, count: 2}
  - camper
Toy?team=1:
  - {dial: 1}
"""
RUSHER = Roster("roster.yaml", {"Toy": [RosterEntry(persona="rusher")]})


class RecordingClient(ScriptedClient):
    """`conditioning` has the (dial, skill, persona number) of every agent, at every step."""

    def __init__(self, port, script, agent_count=1, length=1000, behavior="Toy?team=0"):
        self.conditioning = []
        schedules = [AgentSchedule(length, behavior=behavior)] * agent_count
        super().__init__(port, script, *schedules, spec=PERSONA_SPEC)

    def set_actions(self, behavior_name, action):
        self.conditioning.append(action.continuous.tolist())
        super().set_actions(behavior_name, action)

    def get_personas(self):
        return np.array(self.conditioning)[:, :, 2].astype(int).tolist()


@pytest.fixture
def write_roster(tmp_path):
    def write_text(text=ROSTER):
        (tmp_path / "roster.yaml").write_text(text)
        return tmp_path / "roster.yaml"

    return write_text


def test_server_deals_roster_for_whole_episodes(start_server, write_roster):
    options = {"roster": read_roster(write_roster()), "deterministic": True}
    server, wait_for_message = start_server(options, Toy=make_persona_brain())
    steps = RecordingClient(server.port, {11: lambda: None}, 3, length=3).conditioning
    for start in range(0, 12, 3):
        assert sorted(steps[start]) == [[0.5, 0.25, 3], [0.5, 0.25, 3], [0.5, 1, 2]]
        assert steps[start : start + 3] == [steps[start]] * 3
    wait_for_message("waiting")
    steps = RecordingClient(server.port, {0: lambda: None}, 3, behavior="Toy?team=1").conditioning
    assert sorted(steps[0]) == [[1, 1, 1], [1, 1, 2], [1, 1, 3]]


def test_server_reports_behavior_missing_from_roster(start_server):
    server, wait_for_message = start_server({"roster": RUSHER}, Toy=make_persona_brain())
    RecordingClient(server.port, {0: lambda: None}, behavior="Bot?team=0")
    wait_for_message("roster.yaml has no entries for 'Bot?team=0'")


@pytest.mark.parametrize(
    "options", [{"roster": RUSHER}, {"overrides": ConditioningOverrides(persona="rusher")}]
)
def test_server_reload_requires_requested_persona(start_server, tmp_path, options):
    server, wait_for_message = start_server(
        options | {"deterministic": True}, Toy=make_persona_brain()
    )
    script = {
        0: lambda: replace_brain(
            server, tmp_path / "Toy.onnx", make_persona_brain(["a", "rusher"])
        ),
        2: lambda: replace_brain(server, tmp_path / "Toy.onnx", make_persona_brain(["a", "b"])),
        4: lambda: None,
    }
    assert RecordingClient(server.port, script).get_personas() == [[3], [2], [2], [2], [2]]
    assert "has 'a', 'b'" in wait_for_message("The old brain plays on")
    wait_for_message("waiting")
    assert RecordingClient(server.port, {0: lambda: None}).get_personas() == [[2]]
    assert "has 'a', 'b'" in wait_for_message("The old brain plays on")


def test_server_reload_keeps_drawn_personas_by_name(start_server, tmp_path):
    server, _ = start_server({"deterministic": True}, Toy=make_persona_brain(list("bcdef")))
    model = make_persona_brain(list("abcde"))
    script = {0: lambda: replace_brain(server, tmp_path / "Toy.onnx", model), 2: lambda: None}
    before, after, later = RecordingClient(server.port, script, 5).get_personas()
    assert after == later
    for old, new in zip(before, after, strict=True):
        assert new == old + 1 if old < 5 else 1 <= new <= 5


def test_status_lists_personas(start_server, monkeypatch):
    monkeypatch.setattr(server_module, "SNAPSHOT_SECONDS", 1e-9)
    server, wait_for_message = start_server(Toy=make_persona_brain(["[b]old", "camper"]))
    lines, console = [], Console(width=200, record=True)

    def record_status():
        lines.append(format_status_line(server))
        console.print(build_status_display([server]))

    RecordingClient(server.port, {4: record_status}, 2, length=3)
    wait_for_message("waiting")
    playing, waiting = map(json.loads, [*lines, format_status_line(server)])
    assert (playing["state"], waiting["state"], waiting["behaviors"]) == ("playing", "waiting", [])
    assert playing["behaviors"][0]["personas"] == [
        {"name": name, "agents": 1, "score": 3} for name in ("[b]old", "camper")
    ]
    assert "[b]old: 1 playing, score 3; camper: 1 playing" in console.export_text()


def test_serve_command_prints_only_json_lines(tmp_path, monkeypatch, capsys, write_roster):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(server_module, "SNAPSHOT_SECONDS", 1e-9)
    brain, port = save_model(make_persona_brain(), tmp_path / "Toy.onnx"), find_free_port()
    is_playing, is_printed = threading.Event(), threading.Event()

    def pause_game():
        is_playing.set()
        assert is_printed.wait(30)

    def wait_for_game(*_):
        """The status is printed after each call of `reload_changed`."""
        if is_playing.is_set():
            monkeypatch.setattr(BrainWatcher, "reload_changed", resume_and_interrupt)

    def resume_and_interrupt(*_):
        is_printed.set()
        raise KeyboardInterrupt

    monkeypatch.setattr(BrainWatcher, "reload_changed", wait_for_game)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(RecordingClient, port, {2: pause_game}, 3)
        command([brain], port=port, roster=write_roster(), as_json=True, status_interval=0)
    output = capsys.readouterr()
    last = [json.loads(line) for line in output.out.splitlines()][-1]
    counts = {entry["name"]: entry["agents"] for entry in last["behaviors"][0]["personas"]}
    assert (last["port"], Counter(counts)) == (port, Counter(rusher=2, camper=1))
    assert "a game has connected" in output.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Toy: [camper, sniper]", r"Toy\[1\]\.persona is 'sniper'.* 'camper', 'rusher'"),
        ("Toy: [{skill: 1.5}]", r"Toy\[0\]\.skill: must be <= 1.0, not 1.5"),
        ("Toy: [{count: 0}]", r"Toy\[0\]\.count: must be >= 1"),
        ("Toy: [{skil: 1}]", "Did you mean skill"),
        ("Toy: []", "Toy has no entries"),
        ("- camper", "holds no settings"),
        ("Plain: [{skill: 1}]", r"`skill: true`, unlike Plain\.onnx"),
        ("Stock: [{dial: 1}]", r"default method, unlike Stock\.onnx"),
    ],
)
def test_roster_rejects_invalid_entries(write_roster, text, message):
    models = {
        "Toy": make_persona_brain(),
        "Plain": make_persona_brain([], behavior="Plain", human_like=TURN),
        "Stock": make_toy_brain(),
    }
    brains = [validate_brain(model, f"{name}.onnx") for name, model in models.items()]
    with pytest.raises(InputError, match=message):
        read_roster(write_roster(text)).validate_brains(brains)

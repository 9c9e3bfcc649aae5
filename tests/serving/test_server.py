import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from abcrl.cli.serve import command
from abcrl.errors import InputError
from abcrl.games.protocol.ports import find_free_port
from abcrl.onnx_models.watcher import BrainWatcher
from abcrl.serving import server as server_module
from onnx_models.toy_brains import make_behavior_spec, make_toy_card, save_model
from play.scheduled_game import AgentSchedule
from serving.scripted_client import ScriptedClient, make_constant_model, replace_brain


def test_server_plays_several_behaviors_and_consecutive_games(start_server, monkeypatch):
    monkeypatch.setattr(server_module, "SNAPSHOT_SECONDS", 1e-9)
    server, wait_for_message = start_server(
        Goalie=make_constant_model(1, card=make_toy_card()), Striker=make_constant_model(2)
    )
    schedules, snapshots = (
        [AgentSchedule(3, behavior="Goalie?team=0"), AgentSchedule(9, behavior="Striker?team=1")],
        [],
    )
    for _ in range(2):
        game = ScriptedClient(
            server.port, {5: lambda: snapshots.append(server.snapshots)}, *schedules
        )
        assert game.taken == [[[1] * 3] * 2, [[2] * 6]]
        wait_for_message("waiting")
    goalie, striker = snapshots[-1]
    assert (goalie.score, striker.score) == (3, None)
    assert goalie.costs["net_rotation"] == pytest.approx(30 / 360)


def test_server_reloads_only_compatible_brain(start_server, tmp_path):
    server, wait_for_message = start_server(Toy=make_constant_model(1))

    def make_overwriter(content):
        def overwrite_brain():
            (tmp_path / "Toy.onnx").write_bytes(content)
            for _ in range(2):
                server.brains.reload_changed(server.log)

        return overwrite_brain

    script = {
        0: make_overwriter(b"half a file"),
        2: make_overwriter(make_constant_model(0, shapes=[(9,)]).SerializeToString()),
        4: make_overwriter(make_constant_model(2).SerializeToString()),
        6: lambda: None,
    }
    assert ScriptedClient(server.port, script).taken == [[[1, 1, 1, 1, 1, 2, 2]]]
    assert "damaged" in wait_for_message("The old brain plays on")
    assert "does not fit" in wait_for_message("The old brain plays on")


def test_server_disconnects_incompatible_game(start_server):
    server, wait_for_message = start_server(Wide=make_constant_model(1, shapes=[(9,)]))
    assert ScriptedClient(server.port, {3: lambda: None}).taken == [[]]
    assert "observes [9] and the game gives [4]" in wait_for_message("does not fit")
    wait_for_message("waiting")


def test_serve_command_runs_concurrent_games(tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    brain, port = save_model(make_constant_model(2), tmp_path / "Toy.onnx"), find_free_port()
    barrier = threading.Barrier(2, timeout=30)
    script = {2: barrier.wait, 4: barrier.wait}

    def interrupt_when_done(*_):
        if all(client.done() for client in clients):
            raise KeyboardInterrupt

    monkeypatch.setattr(BrainWatcher, "reload_changed", interrupt_when_done)
    with ThreadPoolExecutor(2) as pool:
        clients = [pool.submit(ScriptedClient, port + index, script) for index in range(2)]
        command([brain], port=port, games=2)
    assert [client.result().taken for client in clients] == [[[[2] * 5]]] * 2


def test_server_selects_newest_compatible_brain(start_server, tmp_path):
    server, wait_for_message = start_server(Toy=make_constant_model(1))
    for action in (0, 2):
        replace_brain(server, tmp_path / "Toy.onnx", make_constant_model(action, shapes=[(9,)]))
    for shape, expected in [(4, [[1, 1]]), (9, [[2, 2]]), (5, []), (4, [[1, 1]])]:
        game = ScriptedClient(server.port, {1: lambda: None}, spec=make_behavior_spec([(shape,)]))
        assert game.taken == [expected]
        wait_for_message("waiting")


def test_server_rejects_second_game_on_port(start_server):
    server, wait_for_message = start_server(Toy=make_constant_model(1))
    second_clients = []

    def connect_second_game():
        second_clients.append(ScriptedClient(server.port, {3: lambda: None}))

    assert ScriptedClient(server.port, {2: connect_second_game, 5: lambda: None}).taken == [
        [[1] * 6]
    ]
    assert second_clients[0].taken == [[]]
    assert "--games" in wait_for_message("a second game was sent away")


def test_server_clears_snapshots_of_idle_game(start_server, monkeypatch):
    monkeypatch.setattr(server_module, "SNAPSHOT_SECONDS", 1e-9)
    server, _ = start_server(Toy=make_constant_model(1))
    snapshot_counts = []

    def wait_until_idle():
        snapshot_counts.append(len(server.snapshots))
        monkeypatch.setattr(server_module, "IDLE_SECONDS", 0)
        deadline = time.monotonic() + 10
        while server.snapshots and time.monotonic() < deadline:
            time.sleep(0.01)
        snapshot_counts.append(len(server.snapshots))

    ScriptedClient(server.port, {3: wait_until_idle})
    assert snapshot_counts == [1, 0]


def run_serve_without_game(directory, files, card_behaviors):
    paths = [
        save_model(make_constant_model(0, card=make_toy_card(behavior=behavior)), directory / file)
        for file, behavior in zip(files, card_behaviors, strict=True)
    ]
    command(paths, port=find_free_port(), timeout_wait=1)


def test_serve_rejects_equally_named_brains_at_startup(tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(InputError, match=r"a.Toy\.onnx and .*b.Toy\.onnx could each play.*'Toy'"):
        run_serve_without_game(tmp_path, ["a/Toy.onnx", "b/Toy.onnx"], ["Toy", "Toy"])


@pytest.mark.parametrize("second_behavior", ["Toy", "Goalie"])
def test_serve_reports_brains_of_one_behavior_at_startup(
    tmp_path, monkeypatch, capsys, second_behavior
):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(InputError, match="Port"):  # the timeout
        run_serve_without_game(tmp_path, ["easy.onnx", "hard.onnx"], ["Toy", second_behavior])
    is_reported = "hard.onnx were trained for the same behavior, 'Toy'" in capsys.readouterr().out
    assert is_reported == (second_behavior == "Toy")

import socket
import subprocess
import sys

import pytest

from abcrl.cli.serve import command as serve
from abcrl.errors import InputError
from abcrl.games.protocol.ports import find_free_port
from onnx_models.banana_brains import make_banana_brain
from onnx_models.toy_brains import save_model


def start_abcrl(*arguments):
    program = [sys.executable, "-c", "from abcrl.cli import main; main()"]
    return subprocess.Popen([*program, *arguments], stdout=subprocess.PIPE, text=True)


def test_serve_survives_killed_game_and_reloads(tmp_path):
    brain, port = save_model(make_banana_brain(), tmp_path / "Banana.onnx"), str(find_free_port())
    processes = [server := start_abcrl("serve", str(brain), "--port", port)]

    def wait_for_output(text):
        assert any(text in line for line in server.stdout)

    try:
        for _ in range(2):
            processes.append(start_abcrl("game", "banana", "--port", port))
            wait_for_output("has connected")
            save_model(make_banana_brain(dial=True), brain)
            wait_for_output("Reloaded")
            assert processes[-1].poll() is None
            processes[-1].kill()
        server.terminate()
        assert server.wait(20) == 0 or sys.platform == "win32"  # where terminate() is a kill
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def test_serve_port_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(InputError, match=f"Port {port} is in use"):
            serve([save_model(make_banana_brain(), tmp_path / "Banana.onnx")], port=port)

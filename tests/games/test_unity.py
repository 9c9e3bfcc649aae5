import contextlib
import math
import socket
import subprocess
import sys
import threading
import uuid
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from functools import partial

import grpc
import numpy as np
import pytest
from grpc._server import _Server
from mlagents_envs.communicator_objects.command_pb2 import RESET
from mlagents_envs.communicator_objects.observation_pb2 import ObservationProto
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.communicator_objects.unity_output_pb2 import UnityOutputProto
from mlagents_envs.communicator_objects.unity_to_external_pb2_grpc import UnityToExternalProtoStub
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.exception import (
    UnityCommunicatorStoppedException,
    UnityEnvironmentException,
    UnityTimeOutException,
)
from mlagents_envs.rpc_communicator import RpcCommunicator
from mlagents_envs.side_channel.raw_bytes_channel import RawBytesChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

from abcrl.errors import InputError
from abcrl.games import unity
from abcrl.games.catalog import open_built_in, open_game
from abcrl.games.protocol import ports
from abcrl.games.protocol.png import encode_image
from abcrl.games.protocol.ports import find_free_port
from abcrl.games.trainer_client import play_for_trainer
from abcrl.games.unity import UnityGame
from executables import write_build, write_built_in_build
from games.random_game import SPECS, RandomGame, assert_same_steps, run_game_client
from games.scripted_players import make_random_player

CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.initial_reconnect_backoff_ms", 100)]


@pytest.fixture
def stock_on_loopback(monkeypatch):
    listen = _Server.add_insecure_port
    monkeypatch.setattr(
        _Server,
        "add_insecure_port",
        lambda server, address: listen(server, address.replace("[::]", "127.0.0.1")),
    )
    monkeypatch.setattr(RpcCommunicator, "check_port", lambda *_: None)


@pytest.mark.parametrize("trainer_class", [UnityEnvironment, UnityGame])
def test_protocol_round_trips_steps_and_actions(trainer_class, stock_on_loopback):
    game, sent_actions = RandomGame(), []
    with run_game_client(lambda **_: game) as port:
        trainer = trainer_class(base_port=port)
        for step in range(1, 60):
            trainer.step()
            for name, spec in trainer.behavior_specs.items():
                assert spec == SPECS[name]
                assert_same_steps(trainer.get_steps(name), game.sent[-1][name])
                if agent_count := len(trainer.get_steps(name)[0]):
                    sent_actions.append((step, name, spec.action_spec.random_action(agent_count)))
                    trainer.set_actions(name, sent_actions[-1][2])
        trainer.step()
        assert set(trainer.behavior_specs) == set(SPECS)
        trainer.close()
    assert game.closed
    received = {(step, name): action for step, name, action in game.actions}
    assert len(received) == len(sent_actions) > 30
    for step, name, action in sent_actions:
        np.testing.assert_array_equal(received[step, name].continuous, action.continuous)
        np.testing.assert_array_equal(received[step, name].discrete, action.discrete)


def assert_matches_local_game(remote, local_game, steps):
    policy = make_random_player()
    for _ in range(steps):
        remote.step()
        local_game.step()
        (name,) = local_game.behavior_specs
        assert_same_steps(remote.get_steps(name), local_game.get_steps(name))
        actions = policy(local_game.get_steps(name)[0].obs)
        remote.set_actions(name, actions)
        local_game.set_actions(name, actions)


def test_unity_game_runs_concurrently_in_threads():
    def play_game(seed):
        with run_game_client(partial(open_built_in, "lava")) as port:
            remote = open_game(None, areas=3, seed=seed, base_port=port, timeout_wait=math.inf)
            with contextlib.closing(remote):
                assert_matches_local_game(remote, open_built_in("lava", areas=3, seed=seed), 50)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(play_game, range(3)))


def test_abcrl_game_runs_as_build_and_exits_on_close(tmp_path):
    build = str(write_built_in_build(tmp_path / "v.app2" / "game", "banana+dial").with_suffix(""))
    options = {"base_port": find_free_port(), "no_graphics": True, "log_folder": str(tmp_path)}
    remote = open_game(build, areas=2, seed=5, **options)
    assert_matches_local_game(remote, open_built_in("banana+dial", areas=2, seed=5), 5)
    remote.close()
    assert remote._process.returncode == 0


def test_unity_game_reports_crashed_build(tmp_path):
    with pytest.raises(UnityEnvironmentException, match=r"return code 3.*Player log"):
        UnityGame(str(write_build(tmp_path / "game", "sys.exit(3)")), base_port=find_free_port())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot kill a process group")
def test_unity_game_kills_unresponsive_build_and_children(tmp_path, monkeypatch):
    games = []

    def launch(program, _):
        games.append(subprocess.Popen(program, start_new_session=True, stdout=subprocess.PIPE))
        return games[0]

    monkeypatch.setattr(unity.builds, "launch_build", launch)
    build = write_build(tmp_path / "game", "os.system('sleep 100')")
    with pytest.raises(UnityTimeOutException):
        UnityGame(str(build), base_port=find_free_port(), timeout_wait=1)
    games[0].communicate(timeout=10)  # the pipe stays open for as long as `sleep` lives
    assert games[0].returncode < 0


def test_client_exits_when_trainer_is_killed():
    with run_game_client(lambda **_: RandomGame()) as port:
        trainer = (
            "import os; from abcrl.games.unity import UnityGame; "
            f"game = UnityGame(base_port={port}); game.reset(); os._exit(7)"
        )
        assert subprocess.run([sys.executable, "-c", trainer], timeout=100).returncode == 7


def test_unity_game_sends_shutdown_at_exit():
    port = find_free_port()
    trainer = f"from abcrl.games.unity import UnityGame; UnityGame(base_port={port})"
    with (
        subprocess.Popen([sys.executable, "-c", trainer]) as process,
        grpc.insecure_channel(f"127.0.0.1:{port}", CHANNEL_OPTIONS) as grpc_channel,
    ):
        stub = UnityToExternalProtoStub(grpc_channel)
        send_handshake(stub)
        try:
            last_reply = stub.Exchange(UnityMessageProto(header={"status": 200}), timeout=30)
            assert (last_reply.header.status, process.wait(30)) == (400, 0)
        finally:
            process.kill()


def test_client_sends_shutdown_on_exception():
    game, port = RandomGame(), find_free_port()
    with ThreadPoolExecutor(1) as thread:
        game_future = thread.submit(play_for_trainer, lambda **_: game, port, 60)
        trainer = UnityGame(base_port=port)
        trainer.reset()
        game.step = lambda: 1 / 0
        with pytest.raises(UnityCommunicatorStoppedException):
            trainer.step()
        assert isinstance(game_future.exception(), ZeroDivisionError)
    trainer.close()


def test_unity_game_close_interrupts_wait():
    game, stalled, resume = RandomGame(), threading.Event(), threading.Event()
    game.reset = lambda: (stalled.set(), resume.wait(), game.step())
    with run_game_client(lambda **_: game) as port, ThreadPoolExecutor(1) as thread:
        trainer = UnityGame(base_port=port, timeout_wait=math.inf)
        reset_future = thread.submit(trainer.reset)
        stalled.wait()
        trainer.close()
        resume.set()
        assert isinstance(reset_future.exception(), UnityCommunicatorStoppedException)


def send_handshake(stub, version="1.5.0", package="4.0.1"):
    game = {"communication_version": version, "capabilities": {"hybridActions": True}}
    game["package_version"] = package
    output = {"rl_initialization_output": game}
    handshake = UnityMessageProto(header={"status": 200}, unity_output=output)
    return stub.Exchange(handshake, wait_for_ready=True, timeout=30)


@contextlib.contextmanager
def open_trainer_and_stub(**options):
    """A trainer being opened in a thread, and protobuf's own client for it."""
    port = find_free_port()
    with (
        ThreadPoolExecutor(1) as thread,
        grpc.insecure_channel(f"127.0.0.1:{port}", CHANNEL_OPTIONS) as grpc_channel,
    ):
        trainer_future = thread.submit(UnityGame, base_port=port, **options)
        yield thread, trainer_future, UnityToExternalProtoStub(grpc_channel)


def test_unity_game_side_channels_and_shutdown():
    channel = RawBytesChannel(uuid.uuid4())
    channel.send_raw_data(b"to the game")
    with open_trainer_and_stub(side_channels=[channel], seed=4) as (thread, trainer_future, stub):
        assert send_handshake(stub).unity_input.rl_initialization_input.seed == 4
        thread.submit(lambda: (trainer_future.result().reset(), trainer_future.result().close()))
        rl_input = stub.Exchange(UnityMessageProto(header={"status": 200})).unity_input.rl_input
        echo = {"rl_output": {"side_channel": rl_input.side_channel}}
        last_reply = stub.Exchange(UnityMessageProto(header={"status": 200}, unity_output=echo))
    assert rl_input.command == RESET
    assert last_reply.header.status == 400
    assert channel.get_and_clear_received_messages() == [b"to the game"]


def send_first_output(output, package="4.0.1"):
    """Send `output` as a game's first step, and return the trainer that received it."""
    with open_trainer_and_stub() as (thread, trainer_future, stub):
        send_handshake(stub, package=package)

        def reset_trainer():
            with contextlib.closing(trainer_future.result()) as trainer:
                trainer.reset()
                return trainer

        reset_future = thread.submit(reset_trainer)
        stub.Exchange(UnityMessageProto(header={"status": 200}))
        stub.Exchange(UnityMessageProto(header={"status": 200}, unity_output=output))
    return reset_future.result()


def test_unknown_side_channel_warns_once(caplog, capsys):
    custom_channel, stats = uuid.uuid4(), StatsSideChannel().channel_id
    frames = b"".join(channel.bytes_le + b"\1\0\0\0x" for channel in [custom_channel, stats] * 3)
    for _ in range(2):
        send_first_output({"rl_output": {"side_channel": frames}})
    assert (caplog.text.count(str(custom_channel)), caplog.text.count(str(stats))) == (1, 0)
    assert str(custom_channel) not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("package", "channels", "png", "is_rejected"),
    [
        ("3.0.0", 3, False, True),
        ("3.0.0-exp.1", 3, False, True),
        ("4.0.0", 2, False, True),
        ("4.0.0", 3, True, False),
        ("4.0.0", 1, False, False),
        ("4.0.1", 3, False, False),
    ],
)
def test_unity_game_rejects_transposed_images(package, channels, png, is_rejected):
    image = np.zeros((channels, 4, 4), np.uint8)
    sensor = encode_image(image) if png else ObservationProto(float_data={"data": image.ravel()})
    sensor.MergeFrom(ObservationProto(name="Eye", shape=image.shape))
    brain = {"brain_name": "Bot", "action_spec": {"num_continuous_actions": 1}}
    output = UnityOutputProto(rl_initialization_output={"brain_parameters": [brain]})
    output.rl_output.agentInfos["Bot"].value.add(observations=[sensor])
    if is_rejected:
        with pytest.raises(InputError, match=r"'Eye'.*PNG, or upgrade the package to 4\.0\.1"):
            send_first_output(output, package)
    else:
        assert len(send_first_output(output, package).get_steps("Bot")[0]) == 1


def test_unity_game_decision_timeout_message():
    with open_trainer_and_stub() as (_, trainer_future, stub):
        send_handshake(stub)
        call = stub.Exchange.future(UnityMessageProto(header={"status": 200}))
        with contextlib.closing(trainer_future.result()) as trainer:
            trainer._timeout_wait = 0
            with pytest.raises(UnityTimeOutException, match="asked for no decision"):
                trainer.reset()
        call.cancel()


def test_unity_game_accepts_replacement_game():
    port = find_free_port()
    with ThreadPoolExecutor(1) as thread:
        trainer_future = thread.submit(UnityGame, base_port=port, timeout_wait=30)
        with grpc.insecure_channel(
            f"127.0.0.1:{port}", CHANNEL_OPTIONS
        ) as grpc_channel:  # no shutdown message
            stub = UnityToExternalProtoStub(grpc_channel)
            send_handshake(stub)
            pending_call = stub.Exchange.future(UnityMessageProto(header={"status": 200}))
            trainer_future.result()
        assert pending_call.exception()
        with contextlib.closing(trainer_future.result()) as trainer:
            thread.submit(play_for_trainer, partial(open_built_in, "lava"), port, 60)
            with pytest.raises(UnityCommunicatorStoppedException):
                trainer.reset()
            trainer.wait_for_next_game()
            assert_matches_local_game(trainer, open_built_in("lava"), 3)


@pytest.mark.parametrize("during_handshake", [True, False])
def test_unity_game_rejects_second_game(during_handshake, caplog):
    port, connected, release = find_free_port(), threading.Event(), threading.Event()

    def open_first(**_):
        connected.set()
        release.wait(30)
        return open_built_in("lava")

    with ThreadPoolExecutor(3) as threads:
        threads.submit(play_for_trainer, open_first, port, 60)
        trainer_future = threads.submit(UnityGame, base_port=port, timeout_wait=10)
        assert connected.wait(30)
        if not during_handshake:
            release.set()
            trainer_future.result()
        second = threads.submit(play_for_trainer, partial(open_built_in, "banana"), port, 60)
        if during_handshake:
            wait([second, trainer_future], return_when=FIRST_COMPLETED)
            release.set()
        with contextlib.closing(trainer_future.result()) as trainer:
            local_game = open_built_in("lava")
            assert_matches_local_game(trainer, local_game, 3)
            while not second.done():
                assert_matches_local_game(trainer, local_game, 1)
    assert caplog.text.count("second game") == 1


def test_unity_game_rejects_stale_client():
    with open_trainer_and_stub() as (_, trainer_future, stub):
        stale = UnityMessageProto(header={"status": 200})
        assert stub.Exchange(stale, wait_for_ready=True, timeout=30).header.status == 400
        assert send_handshake(stub).header.status == 200
        call = stub.Exchange.future(stale)
        trainer_future.result().close()
        assert call.result().header.status == 400


@pytest.mark.parametrize(
    ("version", "message", "wrong_remedy"),
    [
        ("2.0.0", r"'2\.0\.0'.*newer than the trainer's 1\.5\.0.*Upgrade abcrl", "or later"),
        ("10.0.0", "newer than the trainer's", "or later"),
        ("0.16.0", r"'0\.16\.0'.*older than.*2\.0 or later", "Upgrade abcrl"),
        ("API-13", r"'API-13'.*2\.0 or later", "Upgrade abcrl"),
    ],
)
def test_unity_game_rejects_other_protocol_version(version, message, wrong_remedy):
    with open_trainer_and_stub() as (_, trainer_future, stub):
        assert send_handshake(stub, version).header.status == 400
        with pytest.raises(InputError, match=message) as raised:
            trainer_future.result()
    assert wrong_remedy not in str(raised.value)


@pytest.mark.parametrize("configured_host", [None, "127.0.0.1"])
def test_find_listen_addresses_uses_loopback_only(monkeypatch, configured_host):
    monkeypatch.setenv(ports.ADDRESS_VARIABLE, configured_host or "")
    port = find_free_port()
    addresses = set(ports.find_listen_addresses(port))
    assert f"127.0.0.1:{port}" in addresses
    assert addresses <= {f"{host}:{port}" for host in ("127.0.0.1", configured_host or "[::1]")}


def test_unity_game_rejects_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(InputError, match=f"Port {port} is in use"):
            UnityGame(base_port=port)


def test_port_in_use_error_omits_base_port_for_editor():
    assert "--base-port" not in str(
        ports.make_port_in_use_error(UnityEnvironment.DEFAULT_EDITOR_PORT)
    )
    assert "--base-port" in str(
        ports.make_port_in_use_error(UnityEnvironment.BASE_ENVIRONMENT_PORT)
    )

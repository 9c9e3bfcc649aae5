"""Unity's side of the protocol, with side channels: each decision earns the parameter `pay`.

As a script it is a build, which adds `--bonus` to that.
"""

import argparse
import base64
import contextlib
import struct
import threading
import time
import uuid

import grpc
from google.protobuf.json_format import ParseDict
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.communicator_objects.unity_to_external_pb2_grpc import UnityToExternalProtoStub
from mlagents_envs.side_channel import IncomingMessage, OutgoingMessage
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

from executables import write_build

DECISIONS = 10  # in an episode
CUSTOM_CHANNEL = uuid.UUID(int=7)


def encode_frame(channel, body):
    return channel.bytes_le + struct.pack("<i", len(body)) + bytes(body)


def encode_statistic(name, value, method):
    message = OutgoingMessage()
    message.write_string(name)
    message.write_float32(value)
    message.write_int32(method)
    return encode_frame(StatsSideChannel().channel_id, message.buffer)


def parse_constants(data):
    while data:
        end = 20 + struct.unpack_from("<i", data, 16)[0]
        if data[:16] == EnvironmentParametersChannel().channel_id.bytes_le:
            message = IncomingMessage(data[20:end])
            name = message.read_string()
            if message.read_int32() == 0:
                yield name, message.read_float32()
        data = data[end:]


def run_client(port, bonus=0.0, side_channel_data=b"", steps=10**6):
    with grpc.insecure_channel(
        f"127.0.0.1:{port}", [("grpc.max_reconnect_backoff_ms", 100)]
    ) as connection:
        stub = UnityToExternalProtoStub(connection)

        def exchange_message(status=200, **output):
            message = ParseDict(
                {"header": {"status": status}, "unity_output": output}, UnityMessageProto()
            )
            return stub.Exchange(message, wait_for_ready=not output.get("rl_output"), timeout=60)

        handshake = {"communication_version": "1.5.0", "capabilities": {"hybridActions": True}}
        exchange_message(rl_initialization_output=handshake)
        actions = {"num_discrete_actions": 1, "discrete_branch_sizes": [3]}
        brains = [{"brain_name": "Toy?team=0", "action_spec": actions}]
        initialization = {"rl_initialization_output": {"brain_parameters": brains}}
        observation = {"observations": [{"shape": [4], "float_data": {"data": [0] * 4}}]}
        reply, parameters, episode_step = exchange_message(), {"pay": 1.0}, 0
        with contextlib.suppress(grpc.RpcError):
            for _ in range(steps):
                if reply.header.status != 200:
                    return parameters
                rl_input = reply.unity_input.rl_input
                parameters.update(parse_constants(rl_input.side_channel))
                episode_step = 0 if rl_input.command else episode_step + 1
                agents = [
                    observation | {"reward": (parameters["pay"] + bonus) * (episode_step > 0)}
                ]
                if episode_step == DECISIONS:
                    agents, episode_step = [agents[0] | {"done": True}, observation], 0
                output = {
                    "agentInfos": {"Toy?team=0": {"value": agents}},
                    "side_channel": base64.b64encode(side_channel_data).decode(),
                }
                reply, initialization = exchange_message(rl_output=output, **initialization), {}
            exchange_message(400)
        return parameters


@contextlib.contextmanager
def run_mock_editor(port, **options):
    thread = threading.Thread(target=run_client, args=(port,), kwargs=options, daemon=True)
    thread.start()
    yield
    thread.join(20)


def write_mock_build(directory):
    source = "import runpy\nrunpy.run_module('play.mock_unity_game', run_name='__main__')"
    return write_build(directory / "Game", source)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for option, default in {"mlagents-port": 0, "bonus": 0.0, "load": 0, "steps": 10**6}.items():
        parser.add_argument(f"--{option}", type=type(default), default=default)
    arguments = parser.parse_known_args()[0]
    time.sleep(arguments.load)
    run_client(arguments.mlagents_port, arguments.bonus, steps=arguments.steps)

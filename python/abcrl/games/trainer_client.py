"""The game's side of Unity's protocol: connects any `BaseEnv` to a trainer, like a build."""

import contextlib
from collections.abc import Callable

import grpc
from mlagents_envs.base_env import BaseEnv, BehaviorSpec
from mlagents_envs.communicator_objects.command_pb2 import QUIT, RESET
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.environment import UnityEnvironment

from abcrl.errors import InputError
from abcrl.games.protocol import fields, messages, wire
from abcrl.games.protocol.handshake_name import format_handshake_name
from abcrl.games.protocol.step_writer import write_steps
from abcrl.games.protocol.wire import encode_delimited

_EXCHANGE = "/communicator_objects.UnityToExternalProto/Exchange"
_CHANNEL_OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.max_receive_message_length", -1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
    ("grpc.use_local_subchannel_pool", 1),
)


def play_for_trainer(
    open_game: Callable[..., BaseEnv],
    port: int = UnityEnvironment.DEFAULT_EDITOR_PORT,
    timeout_seconds: float | None = None,
    decisions_per_second: float | None = None,
) -> None:
    """Connect to a trainer on loopback within `timeout_seconds`, and play until it disconnects.

    `open_game(areas=, seed=)` gets the trainer's values. uint8 images are sent as PNG.
    Side channels are ignored. `decisions_per_second` is declared to abcrl's trainers and server.
    """
    with grpc.insecure_channel(f"127.0.0.1:{port}", _CHANNEL_OPTIONS) as channel:
        exchange = channel.unary_unary(_EXCHANGE)
        handshake = _encode_handshake(decisions_per_second)
        try:
            reply = exchange(handshake, wait_for_ready=True, timeout=timeout_seconds)
        except grpc.RpcError as error:
            raise InputError(
                f"No trainer answered on port {port}. Start mlagents-learn or abcrl serve there."
            ) from error
        initialization = UnityMessageProto.FromString(reply).unity_input.rl_initialization_input
        try:
            game = open_game(areas=max(initialization.num_areas, 1), seed=initialization.seed)
            with contextlib.closing(game), contextlib.suppress(grpc.RpcError):
                _execute_commands(game, exchange)
        except BaseException:
            with contextlib.suppress(grpc.RpcError):
                exchange(messages.SHUTDOWN_MESSAGE, timeout=1)
            raise


def _execute_commands(game: BaseEnv, exchange: Callable[[bytes], bytes]) -> None:
    announced_behaviors: set[str] = set()
    request = messages.HEADER
    while True:
        buffer, message_span = wire.wrap_message(exchange(request))
        rl_input = wire.find_field(
            buffer, wire.find_field(buffer, message_span, fields.INPUT), fields.RL_INPUT
        )
        command = wire.read_scalars(buffer, rl_input)[fields.COMMAND, 0]
        if command == QUIT or messages.is_shutdown_message(buffer, message_span):
            return
        if command == RESET:
            game.reset()
        else:
            for name, agent_spans in messages.decode_behavior_map(
                buffer, rl_input, fields.ACTIONS
            ).items():
                spec = game.behavior_specs[name].action_spec
                game.set_actions(name, messages.decode_actions(buffer, agent_spans, spec))
            game.step()
        while not (records := _encode_agent_records(game)):
            game.step()
        output = encode_delimited(
            fields.RL_OUTPUT, messages.encode_behavior_map(fields.AGENTS, records)
        )
        request = messages.HEADER + encode_delimited(
            fields.OUTPUT,
            output + _encode_new_behaviors(game, records.keys() - announced_behaviors),
        )
        announced_behaviors.update(records)


def _encode_agent_records(game: BaseEnv) -> dict[str, bytes]:
    """The encoded agent records of each behavior that has a decision or terminal step."""
    return {
        name: records
        for name, spec in game.behavior_specs.items()
        if (records := write_steps(spec, *game.get_steps(name)))
    }


def _encode_handshake(decisions_per_second: float | None) -> bytes:
    initialization = {
        "name": format_handshake_name(decisions_per_second),
        "communication_version": UnityEnvironment.API_VERSION,
        "package_version": "abcrl",
        "capabilities": UnityEnvironment._get_capabilities_proto(),
    }
    handshake = UnityMessageProto(unity_output={"rl_initialization_output": initialization})
    return messages.HEADER + handshake.SerializeToString()


def _encode_new_behaviors(game: BaseEnv, names: set[str]) -> bytes:
    """The initialization field that declares the action specs of the behaviors in `names`."""
    if not names:
        return b""
    brains = [
        _get_brain_parameters(name, spec)
        for name, spec in game.behavior_specs.items()
        if name in names
    ]
    output = {"rl_initialization_output": {"brain_parameters": brains}}
    return UnityMessageProto(unity_output=output).unity_output.SerializeToString()


def _get_brain_parameters(name: str, spec: BehaviorSpec) -> dict:
    actions = messages.get_action_spec_fields(spec.action_spec)
    return {"brain_name": name, "is_training": True, "action_spec": actions}

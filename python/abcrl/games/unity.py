"""The trainer's side of Unity's protocol: a build or the editor as a `BaseEnv`."""

import atexit
import logging
import subprocess
import time
from collections.abc import Sequence
from typing import ClassVar

import grpc
import mlagents_envs
from mlagents_envs.base_env import ActionTuple, BehaviorSpec, DecisionSteps, TerminalSteps
from mlagents_envs.communicator_objects.command_pb2 import RESET, STEP
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto
from mlagents_envs.communicator_objects.unity_output_pb2 import UnityOutputProto
from mlagents_envs.environment import UnityEnvironment, logger
from mlagents_envs.exception import (
    UnityCommunicatorStoppedException,
    UnityEnvironmentException,
    UnityTimeOutException,
)
from mlagents_envs.side_channel import SideChannel

from abcrl.config.human_like import HumanLike
from abcrl.errors import InputError
from abcrl.games import builds
from abcrl.games.exclusive_listener import ExclusiveListener, is_handshake
from abcrl.games.protocol import fields, messages, versions, wire
from abcrl.games.protocol.handshake_name import parse_decision_rate
from abcrl.games.protocol.side_channels import QuietSideChannelManager
from abcrl.games.protocol.step_reader import StepReader

_QUIT_TIMEOUT_SECONDS = 5.0
_CONNECTION_TIMEOUT_MESSAGE = (
    "No game called on port {} for {:g} s. Check that it is playing, and that its agents' "
    "Behavior Type is Default. On a machine with no display, pass --no-graphics."
)
_DECISION_TIMEOUT_MESSAGE = (
    "The game on port {} asked for no decision for {:g} s. Check that it is not paused, that its "
    "agents' Behavior Type is Default and that they request decisions, or raise --timeout-wait."
)


class UnityGame(UnityEnvironment):
    """ML-Agents' `UnityEnvironment`, with the same keywords, but faster and on loopback only.

    PNG cameras arrive as uint8. `timeout_wait` may be `math.inf`. When the game quits, `step`
    raises `UnityCommunicatorStoppedException`. `close` may be called twice, and from any thread.
    """

    _pending_listeners: ClassVar[set[ExclusiveListener]] = set()

    def __init__(
        self,
        file_name: str | None = None,
        worker_id: int = 0,
        base_port: int | None = None,
        seed: int = 0,
        no_graphics: bool = False,
        no_graphics_monitor: bool = False,
        timeout_wait: float = 60,
        additional_args: list[str] | None = None,
        side_channels: Sequence[SideChannel] | None = None,
        log_folder: str | None = None,
        num_areas: int = 1,
    ) -> None:
        # The stock constructor is not called: it would open its own server and launch the game.
        if file_name is None and worker_id != 0:
            raise InputError("There is only one editor: give --env a build, or use --num-envs 1.")
        executable = None if file_name is None else builds.find_executable(file_name)
        if base_port is None:
            base_port = self.BASE_ENVIRONMENT_PORT if executable else self.DEFAULT_EDITOR_PORT
        self._port, self._worker_id = base_port + worker_id, worker_id
        self._no_graphics = no_graphics or (no_graphics_monitor and worker_id != 0)
        self._additional_args, self._log_folder = additional_args or [], log_folder
        self._timeout_wait = timeout_wait
        self._side_channel_manager = QuietSideChannelManager(side_channels or [])
        self._env_specs: dict[str, BehaviorSpec] = {}
        self._env_state: dict[str, tuple[DecisionSteps, TerminalSteps]] = {}
        self._env_actions: dict[str, ActionTuple] = {}
        self._readers: dict[str, StepReader] = {}
        self._seed, self._area_count = seed, num_areas
        self._pending_handshake: bytes | None = None  # from a game that replaced the last one
        self._process: subprocess.Popen | None = None

        self._listener = ExclusiveListener(self._port, self._report_second_game, self._add_services)
        self._pending_listeners.add(self._listener)
        atexit.register(self.close)
        try:
            if executable:
                self._process = builds.launch_build(executable, self._executable_args())
            else:
                logger.info(f"Listening on port {self._port}. Press Play in the Unity Editor.")
            self.wait_for_next_game()
        except BaseException:
            self._close(0)
            raise
        finally:
            self._pending_listeners.remove(self._listener)

    @classmethod
    def cancel_pending_connections(cls) -> None:
        """Make constructors that are blocked in other threads kill their builds and raise."""
        for listener in cls._pending_listeners.copy():
            listener.close()

    def wait_for_next_game(self) -> None:
        """Clear the previous game's state, and wait for a new game on the same port."""
        for cache in (self._env_specs, self._env_state, self._env_actions, self._readers):
            cache.clear()
        self._is_first_message = True
        if not self._pending_handshake:
            self._listener.release_peer()
        self._perform_handshake(self._seed, self._area_count)

    def reset(self) -> None:
        self._is_first_message = False
        self._send_command(RESET, {})

    def step(self) -> None:
        if self._is_first_message:
            self.reset()
            return
        actions = {
            name: self._env_actions.get(name) or spec.action_spec.empty_action(agent_count)
            for name, spec in self._env_specs.items()
            if (agent_count := len(self._env_state[name][0]))
        }
        self._send_command(STEP, actions)

    def close(self) -> None:
        self._close(_QUIT_TIMEOUT_SECONDS)

    def _close(self, timeout: float) -> None:
        atexit.unregister(self.close)
        self._listener.close()
        if self._process is not None:
            builds.stop_build(self._process, timeout)

    def _perform_handshake(self, seed: int, area_count: int) -> None:
        handshake = self._pending_handshake or self._receive_message()
        self._pending_handshake = None
        while not is_handshake(handshake):  # the sender was connected to an earlier trainer
            self._listener.send_reply(messages.SHUTDOWN_MESSAGE)
            handshake = self._receive_message()
        initialization = _parse_output(handshake).rl_initialization_output
        versions.check_protocol(initialization)
        self._package_version = initialization.package_version
        rate = parse_decision_rate(initialization.name)
        self.human_like = HumanLike(decisions_per_second=rate) if rate else None
        logger.info(f"Connected to a game with package version {initialization.package_version}")
        self.academy_capabilities = initialization.capabilities
        initialization_input = {
            "seed": seed,
            "num_areas": area_count,
            "communication_version": self.API_VERSION,
            "package_version": mlagents_envs.__version__,
            "capabilities": self._get_capabilities_proto(),
        }
        reply = UnityMessageProto(unity_input={"rl_initialization_input": initialization_input})
        self._listener.send_reply(messages.HEADER + reply.SerializeToString())
        self._receive_message()  # empty: the game requests its first command

    def _send_command(self, command: int, actions: dict[str, ActionTuple]) -> None:
        side_channel = bytes(self._side_channel_manager.generate_side_channel_messages())
        self._listener.send_reply(messages.encode_command(command, actions, side_channel))
        self._env_actions.clear()
        message = self._receive_message()
        buffer, message_span = wire.wrap_message(message)
        if messages.is_shutdown_message(buffer, message_span):
            self._listener.send_reply(messages.SHUTDOWN_MESSAGE)
            raise UnityCommunicatorStoppedException("The game has left.")
        output = wire.find_field(buffer, message_span, fields.OUTPUT)
        if len(wire.find_repeated_field(buffer, output, fields.INITIALIZATION)):
            self._register_behaviors(message)
        output = wire.find_field(buffer, output, fields.RL_OUTPUT)
        agent_spans = messages.decode_behavior_map(buffer, output, fields.AGENTS)
        for name, reader in self._readers.items():
            steps = (
                reader.read_steps(buffer, agent_spans[name])
                if name in agent_spans
                else reader.empty_steps
            )
            self._env_state[name] = steps
        start, end = wire.find_field(buffer, output, fields.OUTPUT_SIDE_CHANNEL).tolist()[0]
        self._side_channel_manager.process_side_channel_message(message[start:end])

    def _register_behaviors(self, message: bytes) -> None:
        output = _parse_output(message)
        if output.rl_initialization_output.communication_version:
            self._pending_handshake = message
            raise UnityCommunicatorStoppedException("Another game has replaced this one.")
        self._update_behavior_specs(output)
        for name, spec in self._env_specs.items():
            if name not in self._readers:
                first_agent = output.rl_output.agentInfos[name].value[0]
                versions.check_images(self._package_version, name, first_agent)
                self._readers[name] = StepReader(name, spec, first_agent)

    def _add_services(self, server: grpc.Server) -> None:
        """A subclass's hook for registering other gRPC services on the game's port."""

    def _report_second_game(self) -> None:
        logging.getLogger(__name__).warning(  # ML-Agents' logger writes to stdout, among the JSON
            f"A second game connected on port {self._port} and was rejected. The first continues."
        )

    def _poll_process(self) -> None:
        if self._process is not None and (code := self._process.poll()) is not None:
            raise UnityEnvironmentException(
                f"{self._returncode_to_env_message(code)} To see why, start the build by itself or "
                "read its Player log. On a machine with no display, pass --no-graphics."
            )

    def _receive_message(self) -> bytes:
        deadline = time.monotonic() + self._timeout_wait

        def check_game_status() -> None:
            self._poll_process()
            if time.monotonic() > deadline:
                template = (
                    _CONNECTION_TIMEOUT_MESSAGE
                    if self._is_first_message
                    else _DECISION_TIMEOUT_MESSAGE
                )
                raise UnityTimeOutException(template.format(self._port, self._timeout_wait))

        return self._listener.receive_message(check_game_status)


def _parse_output(message: bytes) -> UnityOutputProto:
    return UnityMessageProto.FromString(message).unity_output

"""The agent server's end of a port, to which games connect one after another."""

import time
from collections.abc import Callable
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2_grpc

from abcrl.games.catalog import get_connection_instructions
from abcrl.games.unity import UnityGame


class ServedGame(UnityGame):
    """A `UnityGame` that reports the connection events of its port to `log`.

    While it waits, `on_idle` is called periodically with the seconds since the last message, and
    may raise. `options` are passed to `UnityGame`. The port also answers grpc.health.v1.
    """

    def __init__(
        self, log: Callable[[str], object], on_idle: Callable[[float], None], **options: Any
    ) -> None:
        self._log, self._on_idle = log, on_idle
        self._last_message_time = time.monotonic()
        self._health = health.HealthServicer()
        super().__init__(**options)

    def _add_services(self, server: grpc.Server) -> None:
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)

    def _close(self, timeout: float) -> None:
        self._health.enter_graceful_shutdown()
        super()._close(timeout)

    def _perform_handshake(self, seed: int, areas: int) -> None:
        if not self._pending_handshake and self._process is None:
            self._log(f"waiting for a game. {get_connection_instructions(self._port)}")
        super()._perform_handshake(seed, areas)

    def _report_second_game(self) -> None:
        self._log("a second game was sent away. Give each its own port, with --games.")

    def _receive_message(self) -> bytes:
        message = super()._receive_message()
        self._last_message_time = time.monotonic()
        return message

    def _poll_process(self) -> None:
        self._on_idle(time.monotonic() - self._last_message_time)
        super()._poll_process()

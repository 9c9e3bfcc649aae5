"""Restricting a port to one game. Two games on one port would receive each other's actions."""

from collections.abc import Callable

import psutil
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto

from abcrl.games.protocol.listener import Listener, ServiceRegistrar
from abcrl.games.protocol.messages import SHUTDOWN_MESSAGE


class ExclusiveListener(Listener):
    """Rejects other peers while the first game that sent a handshake stays connected."""

    def __init__(
        self, port: int, on_rejection: Callable[[], None], add_services: ServiceRegistrar
    ) -> None:
        super().__init__(port, add_services)
        self._on_rejection = on_rejection
        self._active_peer = self._rejected_peer = ""  # addresses

    def release_peer(self) -> None:
        """Accept a new game: the active one has quit, though its connection may still be open."""
        self._active_peer = ""

    def receive_message(self, on_poll: Callable[[], None]) -> bytes:
        while True:
            message = super().receive_message(on_poll)
            peer = self.peer
            if not self._active_peer or peer == self._active_peer or not self._is_peer_connected():
                break
            self.send_reply(SHUTDOWN_MESSAGE)
            if peer != self._rejected_peer:
                self._rejected_peer = peer
                self._on_rejection()
        if self._active_peer or is_handshake(message):
            self._active_peer = peer
        return message

    def _is_peer_connected(self) -> bool:
        """A killed game sends no shutdown message, but its socket closes."""
        ports = (self.port, int(self._active_peer.rpartition(":")[2]))
        return any(
            connection.status == psutil.CONN_ESTABLISHED
            and (connection.laddr[1], connection.raddr[1]) == ports
            for connection in psutil.Process().net_connections()
        )


def is_handshake(message: bytes) -> bool:
    output = UnityMessageProto.FromString(message).unity_output
    return bool(output.rl_initialization_output.communication_version)

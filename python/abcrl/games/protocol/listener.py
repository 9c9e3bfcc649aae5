"""The gRPC server that a game connects to. It queues each request for the trainer's thread."""

import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from queue import Empty, SimpleQueue
from typing import Any

import grpc
from mlagents_envs.exception import UnityCommunicatorStoppedException

from abcrl.games.protocol.messages import SHUTDOWN_MESSAGE
from abcrl.games.protocol.ports import find_listen_addresses, make_port_in_use_error

_SERVICE = "communicator_objects.UnityToExternalProto"
_OPTIONS = (("grpc.max_receive_message_length", -1), ("grpc.so_reuseport", 0))
_POLL_SECONDS = 0.05
_SHUTDOWN_GRACE_SECONDS = 1.0

ServiceRegistrar = Callable[[grpc.Server], None]


class _DaemonExecutor(Executor):
    """One daemon thread. Python joins a pool's threads at exit, so a pending RPC would hang."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        threading.Thread(target=self._run_jobs, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()
        self._jobs.put(lambda: future.set_result(function(*args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._jobs.put(None)

    def _run_jobs(self) -> None:
        while job := self._jobs.get():
            job()


class Listener:
    """One request at a time: `receive_message`, then `send_reply`. `close` is thread-safe.

    `add_services` registers further gRPC services, which are answered between a game's requests.
    """

    def __init__(self, port: int, add_services: ServiceRegistrar = lambda _: None) -> None:
        self.port, addresses = port, find_listen_addresses(port)
        self.peer = ""  # of the last message, such as "ipv4:127.0.0.1:50612"
        self._requests: SimpleQueue[tuple[bytes, str]] = SimpleQueue()
        self._replies: SimpleQueue[bytes] = SimpleQueue()
        self._closed, self._executor = False, _DaemonExecutor()
        methods = {"Exchange": grpc.unary_unary_rpc_method_handler(self._handle_exchange)}
        handler = grpc.method_handlers_generic_handler(_SERVICE, methods)
        self._server = grpc.server(self._executor, [handler], options=_OPTIONS)
        add_services(self._server)
        for address in addresses:
            try:
                self._server.add_insecure_port(address)
            except RuntimeError as error:
                raise make_port_in_use_error(port) from error
        self._server.start()

    def receive_message(self, on_poll: Callable[[], None]) -> bytes:
        """Block until the game's next message. `on_poll` is called periodically, and may raise."""
        while True:
            self._check_open()
            try:
                message, self.peer = self._requests.get(timeout=_POLL_SECONDS)
            except Empty:
                on_poll()
            else:
                return message or SHUTDOWN_MESSAGE

    def send_reply(self, message: bytes) -> None:
        """Answer the last message."""
        self._check_open()
        self._replies.put(message)

    def close(self) -> None:
        """Send SHUTDOWN_MESSAGE to every game that waits for a reply, and release the port."""
        self._closed = True
        self._replies.put(SHUTDOWN_MESSAGE)
        self._server.stop(_SHUTDOWN_GRACE_SECONDS).wait()
        self._executor.shutdown()

    def _handle_exchange(self, message: bytes, context: grpc.ServicerContext) -> bytes:
        if self._closed:
            return SHUTDOWN_MESSAGE
        self._requests.put((message, context.peer()))
        return self._replies.get()

    def _check_open(self) -> None:
        if self._closed:
            raise UnityCommunicatorStoppedException("The connection to the game is closed.")

"""The ports and addresses on which a trainer listens."""

import errno
import os
import socket

from abcrl.errors import InputError

ADDRESS_VARIABLE = "ABCRL_LISTEN_ADDRESS"
_EDITOR_PORT = 5004


def find_free_port() -> int:
    """A port that is unused at the time of the call."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def find_listen_addresses(port: int) -> list[str]:
    """The loopback address of each available IP version, unless ADDRESS_VARIABLE is set."""
    configured_host = os.environ.get(ADDRESS_VARIABLE, "").strip(" []")
    addresses = []
    for host in [configured_host] if configured_host else ["127.0.0.1", "::1"]:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            socket.create_server((host, port), family=family).close()
        except (OSError, OverflowError) as error:
            if getattr(error, "errno", None) == errno.EADDRINUSE:
                raise make_port_in_use_error(port) from error
            if configured_host or family == socket.AF_INET:
                raise InputError(
                    f"Cannot listen on {host}, port {port}: {error}. Check the port, and that "
                    f"{ADDRESS_VARIABLE} is unset or an address of this machine."
                ) from error
        else:
            addresses.append(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
    return addresses


def make_port_in_use_error(port: int) -> InputError:
    if port == _EDITOR_PORT:  # for which mlagents-learn ignores --base-port
        return InputError(
            f"Port {port} is in use, and the Unity editor calls that one. "
            "Stop the trainer or server that holds it."
        )
    return InputError(
        f"Port {port} is in use. Stop the trainer or server that holds it, or choose another "
        "port (--base-port for mlagents-learn)."
    )

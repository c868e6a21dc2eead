"""Loopback ports for the sandbox's servers."""

import random
import socket

from fleet.api.errors import FleetError

# Below the ports that the system gives to outgoing connections, so that a stopped server finds its own port free again.
_CANDIDATES = range(20000, 32000)
_handed_out: set[int] = set()


def free_port() -> int:
    for port in random.SystemRandom().sample(_CANDIDATES, 500):
        if port not in _handed_out and _refusal(port) is None:
            _handed_out.add(port)
            return port
    raise FleetError(f"No loopback port from {_CANDIDATES[0]} to {_CANDIDATES[-1]} can be opened; free some.")


def require_free(port: int) -> int:
    if refusal := _refusal(port):
        raise FleetError(f"Cannot listen on port {port} ({refusal}); free it, or choose another with --port.")
    _handed_out.add(port)
    return port


def _refusal(port: int) -> str | None:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError as error:
            return str(error.strerror).lower()
    return None

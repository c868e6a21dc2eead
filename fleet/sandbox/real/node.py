"""Runs one real node from outside its namespaces: `python -m fleet.sandbox.real.node FOLDER CLUSTER`."""

import asyncio
import os
import socket
import sys
from pathlib import Path

from fleet.runtime.client import Client
from fleet.runtime.credentials import Kubeconfig
from fleet.runtime.manager import Manager
from fleet.runtime.process import serve
from fleet.sandbox.cloud import play_cloud
from fleet.sandbox.control_plane import egress_socket
from fleet.sandbox.real.isolation import start_isolated
from fleet.sandbox.real.reaching import root_of
from fleet.sandbox.real.relay import to_loopback
from fleet.sandbox.state import Folder

_MOST_CLUSTERS = 250


def _start_init(folder: Folder, cluster: str) -> socket.socket:
    """The node ends when the returned socket closes, and closes it when it ends."""
    ours, theirs = socket.socketpair()
    Path(egress_socket(cluster)).unlink(missing_ok=True)
    egress = socket.create_server(egress_socket(cluster), family=socket.AF_UNIX)
    handed = [theirs.detach(), egress.detach(), os.open(folder.logs, os.O_RDONLY)]
    for descriptor in handed:
        os.set_inheritable(descriptor, True)
    start_isolated([sys.executable, "-m", "fleet.sandbox.real.init", str(folder.path), cluster, *map(str, handed)])
    for descriptor in handed:
        os.close(descriptor)
    return ours


async def _main() -> None:
    folder, cluster = Folder(Path(sys.argv[1])), sys.argv[2]
    link = _start_init(folder, cluster)
    _, listeners, _, _ = socket.recv_fds(link, 1, _MOST_CLUSTERS)
    # The node has said why in our log, whose last line that must stay.
    if not listeners:
        os._exit(1)
    asyncio.get_running_loop().add_reader(link, os._exit, 1)
    for descriptor in listeners:
        await asyncio.start_server(to_loopback, sock=socket.socket(fileno=descriptor))
    manager = Manager()
    async with await Client.connect(Kubeconfig(folder.kubeconfig, cluster), field_manager="fleet-sandbox") as client:
        play_cloud(manager, client, cluster, root_of(os.getpid()))
        await manager.run()


if __name__ == "__main__":
    serve(_main)

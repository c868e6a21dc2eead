"""Process 1 of a node. When it ends, the kernel ends all the others and drops their mounts and their network.

`python -m fleet.sandbox.real.init FOLDER CLUSTER LINK EGRESS LOGS`. The last three are descriptors from `node.py`:
a socket to that process, the socket on which the API server calls, and the folder of the logs.
"""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from fleet.api.errors import FleetError
from fleet.sandbox import addresses
from fleet.sandbox.control_plane import ControlPlane
from fleet.sandbox.real import programs
from fleet.sandbox.real.images import built_in_images
from fleet.sandbox.real.relay import answer_connect
from fleet.sandbox.real.requirements import PRIVATE_FOLDERS, program, search_path
from fleet.sandbox.state import Folder, State

_TRIAL = programs.SETTINGS / "trial"


def _run(needs: str, command: str, *arguments: str, stdin: bytes = b"") -> None:
    done = subprocess.run([*command.split(), *arguments], input=stdin, capture_output=True, check=False)
    if done.returncode:
        raise FleetError(f"a real node needs {needs}: {' '.join(done.stderr.decode(errors='replace').split())}")


def _prepare_files() -> None:
    needs = "mounts of its own"
    for folder in PRIVATE_FOLDERS:
        _run(needs, f"mount --no-mtab --make-shared --types tmpfs --options mode=755 node {folder}")
    # Of the kernel's settings, only the network's belong to the node.
    _run(needs, "mount --bind /proc/sys/net /proc/sys/net")
    _run(needs, "mount --rbind /proc/sys /proc/sys")
    _run(needs, "mount --options remount,bind,ro /proc/sys")
    if Path("/proc/sysrq-trigger").exists():
        _run(needs, "mount --bind /dev/null /proc/sysrq-trigger")
    _hide_devices()
    for part in ("lower", "upper", "work", "merged"):
        (_TRIAL / part).mkdir(parents=True)
    layers = f"lowerdir={_TRIAL}/lower,upperdir={_TRIAL}/upper,workdir={_TRIAL}/work"
    _run("a kernel with overlayfs (`modprobe overlay`)", f"mount -t overlay -o {layers} trial {_TRIAL}/merged")


def _hide_devices() -> None:
    """A disk can be written through a read-only mount of /dev."""
    (own := programs.SETTINGS / "dev").mkdir(parents=True)
    (own / "shm").mkdir()
    (own / "fd").symlink_to("/proc/self/fd")
    for harmless in ("null", "zero", "full", "random", "urandom", "tty"):
        (own / harmless).touch()
        _run("devices of its own", f"mount --bind /dev/{harmless} {own}/{harmless}")
    _run("devices of its own", f"mount --rbind {own} /dev")


def _prepare_network() -> None:
    steps = ["link set lo up", f"address add {addresses.NODE}/32 dev lo"]
    # A packet needs a route before a Service's rules can see it.
    steps += [
        f"route add {each} dev lo src {addresses.NODE}" for each in (addresses.SERVICES, addresses.LOAD_BALANCERS)
    ]
    _run("a network of its own", "ip -batch -", stdin="\n".join(steps).encode())
    trial = b"link add trial type veth peer name trial-peer\nlink delete trial"
    _run("a kernel with veth (`modprobe veth`)", "ip -batch -", stdin=trial)
    nat = b"table ip trial { chain c { type nat hook output priority 0; dnat to 127.0.0.1; }; }"
    _run("a kernel with nftables and NAT (`modprobe -a nft_chain_nat nft_nat`)", "nft --check --file -", stdin=nat)


class _Node:
    def __init__(self, folder: Folder, state: State, cluster: str, logs: int) -> None:
        self._folder, self._state, self._cluster, self._logs = folder, state, cluster, logs
        self._children: dict[int, tuple[str, subprocess.Popen[bytes]]] = {}

    async def run(self, link: socket.socket, egress: socket.socket) -> None:
        loop, ended = asyncio.get_running_loop(), asyncio.Future[str]()
        loop.add_reader(link, os._exit, 0)  # It becomes readable only when the other end has gone.
        await self._start_programs()
        loop.add_signal_handler(signal.SIGCHLD, self._reap, ended)
        self._reap(ended)
        async with await asyncio.start_unix_server(answer_connect, sock=egress):
            raise FleetError(f"its {await ended}")

    async def _start_programs(self) -> None:
        binaries, plugins = self._state.binaries, self._state.pod_network_binaries
        assert plugins
        # It runs here because it deletes the folders of released hostPath volumes, which must not be the machine's.
        plane = ControlPlane(self._cluster, self._state.clusters[self._cluster], binaries, self._folder, real_node=True)
        self._start([*plane.controller_manager().argv, f"--flex-volume-plugin-dir={programs.SETTINGS}/flex"])
        containerd = self._start(programs.containerd(plugins))
        images = built_in_images(program("busybox"))
        while containerd.poll() is None and not Path(programs.CONTAINERD_SOCKET).exists():
            await asyncio.sleep(0.05)
        if containerd.poll() is not None:
            raise FleetError(f"its containerd has ended, as {self._cluster}-containerd.log explains")
        _run("a containerd that can unpack images", "ctr", *programs.import_images(), stdin=images)
        self._start(programs.kubelet(binaries, self._folder, self._cluster))
        self._start(programs.kube_proxy(binaries, self._folder, self._cluster))
        self._start(programs.coredns(plugins, self._folder, self._cluster))

    def _start(self, argv: list[str]) -> subprocess.Popen[bytes]:
        name, flags = Path(argv[0]).name, os.O_WRONLY | os.O_CREAT | os.O_APPEND
        with os.fdopen(os.open(f"{self._cluster}-{name}.log", flags, 0o600, dir_fd=self._logs), "ab") as log:
            child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._children[child.pid] = name, child
        return child

    def _reap(self, ended: asyncio.Future[str]) -> None:
        """Orphans are ours to collect too."""
        while not ended.done() and (pid := os.waitpid(-1, os.WNOHANG)[0]):
            if pid in self._children:
                name = self._children[pid][0]
                ended.set_result(f"{name} has ended, as {self._cluster}-{name}.log explains")


def _main(path: str, cluster: str, *descriptors: str) -> None:
    folder, (link, egress, logs) = Folder(Path(path)), map(int, descriptors)
    state = folder.load()
    assert state
    os.chdir("/")
    os.environ.update(PATH=search_path(), TMPDIR=str(programs.SETTINGS))
    for inherited in ("XDG_RUNTIME_DIR", "NOTIFY_SOCKET"):
        os.environ.pop(inherited, None)
    socket.sethostname(addresses.node_name(cluster))
    _prepare_files()
    _prepare_network()
    outside = socket.socket(fileno=link)
    api_servers = [socket.create_server(("", each.port)) for each in state.clusters.values()]
    socket.send_fds(outside, [b"."], [each.fileno() for each in api_servers])
    asyncio.run(_Node(folder, state, cluster, logs).run(outside, socket.socket(fileno=egress)))


if __name__ == "__main__":
    try:
        _main(*sys.argv[1:])
    except FleetError as error:
        sys.exit(str(error))

"""A running fleet: the clusters, the hub process, the member agents and their joins."""

import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Self

from fleet.api import kinds
from fleet.api.conditions import is_true, read_conditions
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key
from fleet.api.names import FLEET_NAMESPACE
from fleet.api.tokens import agent_account
from fleet.sandbox.binaries import find_binaries, kubernetes_toolset
from fleet.sandbox.clusters import Clusters
from fleet.sandbox.credentials import Access, write_kubeconfig
from fleet.sandbox.options import HUB, Options
from fleet.sandbox.packages import POD_NETWORK
from fleet.sandbox.ports import free_port
from fleet.sandbox.processes import Process, Supervisor
from fleet.sandbox.real import requirements
from fleet.sandbox.real.reaching import load_images
from fleet.sandbox.state import Folder, ProcessRecord, State
from fleet.setup.objects import agent_identity

_HUB_PROCESS = "fleet-hub"


class Sandbox:
    """Made by `start` or `attach`. Its processes end with `stop`, or with the caller unless it calls `detach`."""

    def __init__(self, folder: Folder, state: State) -> None:
        self.folder = folder
        self.options = state.options
        self.members = {member.name: member for member in state.options.members}
        self.kubectl = state.binaries / "kubectl"
        self._supervisor = Supervisor(folder, state)
        self.clusters = Clusters(folder, state, self._supervisor)
        self._detached = False

    @classmethod
    def start(cls, path: Path, options: Options, progress: Callable[[str], None] = lambda _: None) -> Self:
        """Return once all that `options` asks for is ready. A failure leaves the logs and no process."""
        folder = Folder(path)
        with folder.locked():
            if (previous := folder.load()) and any(p.running for p in cls(folder, previous).processes.values()):
                raise FleetError(f"A sandbox is already running in {folder.path}; run `fleetctl sandbox down` first.")
            state = _plan(folder, options, progress)
            folder.create(state)
            sandbox = cls(folder, state)
            try:
                sandbox.clusters.start(progress)
                if options.install:
                    progress("Starting the hub and joining the members")
                    sandbox.start_fleet(hub=options.hub, agents=options.agents, join=options.join)
            except BaseException:
                sandbox.stop()
                raise
        return sandbox

    @classmethod
    def attach(cls, path: Path) -> Self | None:
        """The sandbox that an earlier command left in this folder."""
        folder = Folder(path)
        state = folder.load()
        return cls(folder, state) if state else None

    @classmethod
    def remove(cls, path: Path) -> bool:
        """End the processes of the sandbox in this folder and delete its files. Returns whether there was one."""
        if not path.is_dir():
            return False
        with Folder(path).locked():
            if sandbox := cls.attach(path):
                sandbox.stop()
                sandbox.folder.remove()
        return sandbox is not None

    def detach(self) -> None:
        """Leave the processes running after a `with` block, and after the caller has ended."""
        self._detached = True
        self._supervisor.detach()

    def stop(self) -> None:
        """End every process. The logs stay."""
        self._supervisor.kill_all()
        self.clusters.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._detached:
            self.stop()

    @property
    def processes(self) -> Mapping[str, Process]:
        return self._supervisor.processes

    @property
    def hub_process(self) -> Process:
        return self.processes[_HUB_PROCESS]

    def agent(self, member: str) -> Process:
        return self.processes[f"{member}-agent"]

    def api_server(self, cluster: str = HUB) -> Process:
        return self.clusters.api_server(cluster)

    def server(self, cluster: str = HUB) -> str:
        return self.clusters.access(cluster).server

    def kubeconfig(self, cluster: str = HUB) -> Path:
        """An administrator's, for one cluster. `folder.kubeconfig` has a context for each."""
        return self.clusters.kubeconfig(cluster)

    def hub_kubeconfig(self, server: str | None = None, *, process: str = _HUB_PROCESS) -> Path:
        """Write the hub process's own credentials. `server` replaces the API server's address, here and below."""
        return self._account_kubeconfig(process, HUB, "fleet-hub", server)

    def agent_kubeconfig(self, member: str, server: str | None = None) -> Path:
        """Write an agent's credentials for its own cluster."""
        return self._account_kubeconfig(f"{member}-agent", member, "fleet-member", server)

    def agent_hub_kubeconfig(self, member: str, server: str | None = None) -> Path:
        """Write an agent's credentials for the hub, which are good for nothing until the member joins."""
        self.clusters.admin(HUB).apply(_account(agent_account(member).name))
        return self._account_kubeconfig(f"{member}-agent-hub", HUB, agent_account(member).name, server)

    def start_fleet(self, *, hub: bool = True, agents: bool = True, join: bool = True) -> None:
        """Start the hub process and the agents side by side, and join the members."""
        started = [self.start_hub(wait=False)] if hub else []
        started += [self.start_agent(member, wait=False) for member in self.members if agents]
        for member in self.members if join else ():
            self.join(member, wait=False)
        for process in started:
            process.wait_ready()
        for member in self.members if hub and agents and join else ():
            self.wait_joined(member)

    def start_hub(
        self,
        flags: Iterable[str] = (),
        env: Mapping[str, str] | None = None,
        *,
        server: str | None = None,
        name: str = _HUB_PROCESS,
        wait: bool = True,
    ) -> Process:
        """Start the hub process, in place of one that runs. `flags` win over the options'. Another `name` adds one."""
        arguments = ["hub", "--kubeconfig", str(self.hub_kubeconfig(server, process=name))]
        arguments += ["--leader-elect=false", *self.options.hub_flags, *flags]
        return self._start_fleetctl(name, arguments, {**self.options.hub_env, **(env or {})}, "readyz", wait)

    def start_agent(
        self,
        member: str,
        flags: Iterable[str] = (),
        env: Mapping[str, str] | None = None,
        *,
        server: str | None = None,
        hub_server: str | None = None,
        name: str | None = None,
        wait: bool = True,
    ) -> Process:
        """Like `start_hub`. It waits only until the agent is alive, since being ready takes a join."""
        arguments = ["member", "--name", member, "--kubeconfig", str(self.agent_kubeconfig(member, server))]
        arguments += ["--hub-kubeconfig", str(self.agent_hub_kubeconfig(member, hub_server))]
        arguments += ["--leader-elect=false", *self.options.agent_flags, *flags]
        environment = {**self.options.agent_env, **(env or {})}
        return self._start_fleetctl(name or f"{member}-agent", arguments, environment, "healthz", wait)

    def member_cluster(self, member: str) -> Json:
        """The MemberCluster that `join` applies."""
        return kinds.MEMBER_CLUSTER.new(
            Key("", member),
            metadata={"labels": self.members[member].labels},
            spec={"identity": agent_identity(member), "heartbeatPeriodSeconds": self.options.heartbeat_seconds},
        )

    def join(self, member: str, *, wait: bool = True) -> None:
        self.clusters.admin(HUB).apply(self.member_cluster(member))
        if wait:
            self.wait_joined(member)

    def has_joined(self, member: str) -> bool:
        stored = self.clusters.admin(HUB).find(self.member_cluster(member))
        return stored is not None and is_true(read_conditions(stored.get("status")), "Joined")

    def load(self, archive: Path, cluster: str) -> list[str]:
        """Import an image archive into a cluster's real node. Returns the names of the images."""
        if cluster not in (real := self.clusters.with_real_node):
            fix = f"choose from {', '.join(real)}" if real else "start one with `fleetctl sandbox up --nodes real`"
            raise FleetError(f"The sandbox has no real node in {cluster}; {fix}.")
        if not (node := self.processes[f"{cluster}-node"]).running or node.pid is None:
            raise FleetError(f"The node of {cluster} has stopped (see {node.log}); start again with `sandbox up`.")
        return load_images(node.pid, archive)

    def wait_until(self, done: Callable[[], object], what: str) -> None:
        """Poll `done`, and fail at once if any process dies."""
        self._supervisor.wait_until(done, what, [process for process in self.processes.values() if process.pid])

    def wait_joined(self, member: str) -> None:
        needs = [self.hub_process, self.agent(member)]
        self._supervisor.wait_until(lambda: self.has_joined(member), f"{member} to join", needs)

    def _account_kubeconfig(self, file: str, cluster: str, account: str, server: str | None) -> Path:
        access = Access(server or self.server(cluster), self.clusters.admin(cluster).token(_account(account)))
        return write_kubeconfig(self.folder.credentials / f"{file}.kubeconfig", self.folder.ca, {cluster: access})

    def _start_fleetctl(self, name: str, arguments: list[str], env: dict[str, str], probe: str, wait: bool) -> Process:
        metrics, health = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
        command, *flags = arguments
        addresses = ["--metrics-bind-address", metrics, "--health-probe-bind-address", health]
        record = ProcessRecord(
            argv=[sys.executable, "-m", "fleet.cli", command, *addresses, *flags],
            env=env,
            ready_url=f"http://{health}/{probe}",
            metrics_address=metrics,
            health_address=health,
        )
        process = self._supervisor.define(name, record)
        process.start(wait=wait)
        return process


def _plan(folder: Folder, options: Options, progress: Callable[[str], None]) -> State:
    if not options.real_nodes:
        return State(options=options, binaries=find_binaries(progress))
    requirements.check_machine()
    kubernetes = kubernetes_toolset()
    binaries = find_binaries(progress, kubernetes._replace(programs=(*kubernetes.programs, "kubelet", "kube-proxy")))
    pod_network = find_binaries(progress, POD_NETWORK)
    requirements.check_visible(folder.path, binaries, pod_network)
    return State(options=options, binaries=binaries, pod_network_binaries=pod_network)


def _account(name: str) -> Json:
    return kinds.SERVICE_ACCOUNT.new(Key(FLEET_NAMESPACE, name))

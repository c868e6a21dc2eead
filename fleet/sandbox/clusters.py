"""The sandbox's Kubernetes clusters: one etcd, a control plane each, and their nodes."""

import secrets
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from fleet.api import kinds
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key
from fleet.manifests.shipped import read, shipped
from fleet.sandbox import control_plane, manifests
from fleet.sandbox.addresses import node_name
from fleet.sandbox.admin import Admin
from fleet.sandbox.cloud import STORAGE_CLASS
from fleet.sandbox.credentials import Access, write_certificates, write_kubeconfig
from fleet.sandbox.nodes import nodes_of
from fleet.sandbox.options import HUB
from fleet.sandbox.ports import free_port, require_free
from fleet.sandbox.processes import Process, Supervisor
from fleet.sandbox.state import ClusterRecord, Folder, ProcessRecord, State


class Clusters:
    def __init__(self, folder: Folder, state: State, supervisor: Supervisor) -> None:
        self._folder, self._state, self._supervisor = folder, state, supervisor
        self._options = state.options
        self._admins: dict[str, Admin] = {}

    @property
    def names(self) -> list[str]:
        return list(self._state.clusters)

    @property
    def with_real_node(self) -> list[str]:
        """A bare hub has one, for the pods that `fleetctl install` makes."""
        members = [member.name for member in self._options.members]
        return ([] if self._options.install else [HUB]) + members if self._options.real_nodes else []

    def access(self, cluster: str) -> Access:
        if (record := self._state.clusters.get(cluster)) is None:
            raise FleetError(f"The sandbox has no cluster {cluster}; choose from {', '.join(self.names)}.")
        return Access(record.server, record.admin_token)

    def admin(self, cluster: str) -> Admin:
        if cluster not in self._admins:
            self._admins[cluster] = Admin(cluster, self.access(cluster), self._folder.ca)
        return self._admins[cluster]

    def kubeconfig(self, cluster: str) -> Path:
        self.access(cluster)
        return self._folder.credentials / f"{cluster}-admin.kubeconfig"

    def api_server(self, cluster: str) -> Process:
        self.access(cluster)
        return self._supervisor.processes[f"{cluster}-apiserver"]

    def start(self, progress: Callable[[str], None]) -> None:
        progress("Starting etcd and the API servers")
        planes = self._plan()
        self._run("etcd", control_plane.etcd(self._state.binaries, self._folder))
        self._wait((self._folder.etcd / control_plane.ETCD_SOCKET).exists, "etcd to listen")
        for name, plane in planes.items():
            self._run(f"{name}-apiserver", plane.api_server(self._options.api_server_flags))
        objects = {name: self._manifests(name) for name in planes}
        for name, plane in planes.items():
            self._wait(partial(self._supervisor.answers, self.api_server(name).record.ready_url), f"{name}'s API")
            progress(f"Setting up {name}")
            # CRDs first: the garbage collector looks for new kinds only every 30 s.
            manifests.install(self.admin(name), objects[name], self._wait)
            self.admin(name).create(STORAGE_CLASS)
            if name != HUB or name in self.with_real_node:
                self._run(f"{name}-scheduler", plane.scheduler())
            if name in self.with_real_node:
                self.admin(name).create(control_plane.DNS_RIGHTS)
                self._run_module(f"{name}-node", "real.node", str(self._folder.path), name)
            else:
                for obj in manifests.host_folder_policy():
                    self.admin(name).create(obj)
                self._run(f"{name}-controller-manager", plane.controller_manager())
        if simulated := [name for name in planes if name not in self.with_real_node]:
            self._simulate(simulated)
        progress("Waiting for the controllers and the admission policies")
        for name in planes:
            if self._options.policies:
                manifests.enforce_policies(self.admin(name), objects[name], self._wait)
            first_account = kinds.SERVICE_ACCOUNT.new(Key("default", "default"))
            self._wait(partial(self.admin(name).find, first_account), f"{name}'s controllers")
        for name in self.with_real_node:
            progress(f"Waiting for the node of {name}")
            self._wait(partial(self._takes_pods, name), f"{name}'s node")

    def close(self) -> None:
        while self._admins:
            self._admins.popitem()[1].close()

    def _plan(self) -> dict[str, control_plane.ControlPlane]:
        hub_port = require_free(self._options.hub_port) if self._options.hub_port else free_port()
        ports = {HUB: hub_port} | {member.name: free_port() for member in self._options.members}
        write_certificates(self._folder.credentials)
        planes, real = {}, self.with_real_node
        for name, port in ports.items():
            record = self._state.clusters[name] = ClusterRecord(port=port, admin_token=secrets.token_urlsafe())
            planes[name] = control_plane.ControlPlane(name, record, self._state.binaries, self._folder, name in real)
            planes[name].write_credentials()
            write_kubeconfig(self.kubeconfig(name), self._folder.ca, {name: self.access(name)})
        write_kubeconfig(self._folder.kubeconfig, self._folder.ca, {name: self.access(name) for name in ports})
        return planes

    def _manifests(self, cluster: str) -> list[Json]:
        base = "hub-manifests" if cluster == HUB else "member-manifests"
        return list(read(shipped(base))) if self._options.install else []

    def _simulate(self, clusters: list[str]) -> None:
        for member in self._options.members:
            for node in nodes_of(member) if member.name in clusters else ():
                self.admin(member.name).create(node)
        self._run_module("simulator", "simulator", *(str(self.kubeconfig(name)) for name in clusters))
        if not self._options.install:
            self._run_module("runner", "runner", str(self._folder.path), *clusters)

    def _takes_pods(self, cluster: str) -> bool:
        """A node is tainted until Kubernetes has seen it ready."""
        node = self.admin(cluster).find(kinds.NODE.new(Key("", node_name(cluster))))
        return node is not None and not node["spec"].get("taints")

    def _run_module(self, name: str, module: str, *arguments: str) -> None:
        argv = [sys.executable, "-m", f"fleet.sandbox.{module}", *arguments]
        self._run(name, ProcessRecord(argv=argv, ends_its_children=True))

    def _run(self, name: str, record: ProcessRecord) -> None:
        self._supervisor.define(name, record).start(wait=False)

    def _wait(self, done: Callable[[], object], what: str) -> None:
        self._supervisor.wait_until(done, what, self._supervisor.processes.values())

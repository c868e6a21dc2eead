"""A snapshot of a sandbox's health."""

from fleet.api.meta import Json
from fleet.sandbox.addresses import HUB_NAME
from fleet.sandbox.options import HUB
from fleet.sandbox.processes import Process
from fleet.sandbox.sandbox import Sandbox


def describe(sandbox: Sandbox) -> Json:
    """What `fleetctl sandbox status -o json` prints. `joined` is None where the hub cannot be asked."""
    processes = {name: _describe_process(process) for name, process in sandbox.processes.items()}
    states = {name: process["state"] for name, process in processes.items()}
    can_ask = sandbox.options.install and states.get("etcd") == states.get(f"{HUB}-apiserver") == "running"
    clusters: list[Json] = [
        {"name": name, "server": sandbox.server(name), "kubeconfig": str(sandbox.kubeconfig(name))}
        for name in sandbox.clusters.names
    ]
    for cluster in clusters:
        if cluster["name"] == HUB and sandbox.options.real_nodes:
            cluster["serverForPods"] = cluster["server"].replace("127.0.0.1", HUB_NAME)
        if member := sandbox.members.get(cluster["name"]):
            cluster |= {"labels": member.labels, "joined": sandbox.has_joined(member.name) if can_ask else None}
    return {
        "healthy": set(states.values()) == {"running"},
        "folder": str(sandbox.folder.path),
        "kubeconfig": str(sandbox.folder.kubeconfig),
        "kubectl": str(sandbox.kubectl),
        "nodes": "real" if sandbox.options.real_nodes else "simulated",
        "clusters": clusters,
        "processes": list(processes.values()),
    }


def _describe_process(process: Process) -> Json:
    state = "paused" if process.paused else "running" if process.running else "stopped"
    described = {"name": process.name, "state": state, "log": str(process.log)}
    if state == "stopped":
        return described
    metrics = {"metrics": f"http://{process.metrics_address}/metrics"} if process.metrics_address else {}
    return {**described, "pid": process.pid, **metrics}

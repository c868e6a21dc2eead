"""`fleetctl sandbox`."""

import json
import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fleet.api.errors import FleetError
from fleet.api.meta import Json
from fleet.cli.progress import ProgressDisplay
from fleet.sandbox import links
from fleet.sandbox.kind import KindFleet
from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from fleet.sandbox.sizes import resized
from fleet.sandbox.state import default_folder
from fleet.sandbox.status import describe

NO_CONTAINERS = "The control planes are real, but no containers run: nodes and pods are simulated."

app = typer.Typer(help="Run a local fleet of real control planes, with simulated or real nodes.")

DEFAULT_FOLDER = default_folder()
FolderOption = Annotated[
    Path, typer.Option("--dir", envvar="FLEET_SANDBOX_DIR", help="Where the sandbox keeps its files.")
]


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


class Nodes(StrEnum):
    SIMULATED = "simulated"
    REAL = "real"


class Provider(StrEnum):
    PROCESSES = "processes"
    KIND = "kind"


@app.command()
def up(
    members: Annotated[int, typer.Option(min=0, max=20, help="How many member clusters. Each takes about 0.5 GB.")] = 3,
    nodes: Annotated[Nodes, typer.Option(help="Real ones run containers, and need containerd.")] = Nodes.SIMULATED,
    size: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MEMBER:KEY=VALUE,...", help="A member's nodes, and the cpu, memory and gpus of each. Repeatable."
        ),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Port of the hub's API server. Any free one by default.")
    ] = None,
    bare: Annotated[
        bool, typer.Option("--bare", help="Start the control planes and install nothing of Fleet.")
    ] = False,
    provider: Annotated[Provider, typer.Option(help="kind runs containers, and needs Docker.")] = Provider.PROCESSES,
    image: Annotated[str | None, typer.Option(help="For kind: a local image. By default one is built.")] = None,
    folder: FolderOption = DEFAULT_FOLDER,
) -> None:
    """Start a hub and its members, and leave them running."""
    sized, real = resized(numbered_members(members), size or ()), nodes is Nodes.REAL
    if real and size:
        raise typer.BadParameter("a real node is as large as this machine", param_hint="--size")
    options = Options(members=sized, real_nodes=real, hub_port=port, install=not bare)
    if provider is Provider.KIND:
        if size or port:
            raise typer.BadParameter("kind takes neither --size nor --port", param_hint="--provider")
        with ProgressDisplay() as progress:
            KindFleet(folder).start(options, image, progress.step)
        _kind_status(KindFleet(folder), Output.TEXT)
        return
    if image:
        raise typer.BadParameter("it needs --provider kind", param_hint="--image")
    with ProgressDisplay() as progress:
        sandbox = Sandbox.start(folder, options, progress.step)
    typer.echo("\n" + summary(describe(sandbox)))
    sandbox.detach()


@app.command()
def status(
    output: Annotated[Output, typer.Option("--output", "-o", help="How to print it.")] = Output.TEXT,
    folder: FolderOption = DEFAULT_FOLDER,
) -> None:
    """Show the clusters and how to reach them. Exits with 1 unless every process runs."""
    if (kind := KindFleet(folder)).exists:
        _kind_status(kind, output)
        return
    described = describe(_existing(folder))
    typer.echo(json.dumps(described, indent=2) if output is Output.JSON else summary(described))
    if not described["healthy"]:
        raise typer.Exit(1)


@app.command()
def kubeconfig(
    cluster: Annotated[str | None, typer.Argument(help="One cluster alone, such as hub or member-1.")] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Print the file itself, credentials included.")] = False,
    folder: FolderOption = DEFAULT_FOLDER,
) -> None:
    """Print the path of a kubeconfig that has a context for each cluster."""
    if (kind := KindFleet(folder)).exists:
        path = kind.kubeconfig(cluster)
    else:
        sandbox = _existing(folder)
        if not any(process.running for process in sandbox.processes.values()):
            raise FleetError(f"The sandbox in {folder} has stopped; start a new one with `fleetctl sandbox up`.")
        path = sandbox.kubeconfig(cluster) if cluster else sandbox.folder.kubeconfig
    typer.echo(path.read_text().rstrip() if raw else path)


@app.command()
def load(
    archive: Annotated[Path, typer.Argument(help="From `docker save` or `podman save`.")],
    cluster: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only into this one. Repeatable.")] = None,
    folder: FolderOption = DEFAULT_FOLDER,
) -> None:
    """Import images into the real nodes, which reach no registry."""
    if KindFleet(folder).exists:
        raise FleetError(f"The sandbox in {folder} is of kind clusters; use `kind load image-archive` for those.")
    sandbox = _existing(folder)
    for name in cluster or sandbox.clusters.with_real_node or sandbox.clusters.names[-1:]:
        typer.echo(f"{name} has {', '.join(sandbox.load(archive, name))}.")


@app.command()
def disconnect(
    member: Annotated[str, typer.Argument(help="Such as member-2.")], folder: FolderOption = DEFAULT_FOLDER
) -> None:
    """Cut a member off from the hub, to watch a failover. Its cluster keeps running what it has."""
    state = "is cut off from the hub" if links.disconnect(_existing(folder), member) else "was cut off already"
    typer.echo(f"{member} {state}, and keeps running what it has. Undo it with `fleetctl sandbox reconnect {member}`.")


@app.command()
def reconnect(
    member: Annotated[str, typer.Argument(help="Such as member-2.")], folder: FolderOption = DEFAULT_FOLDER
) -> None:
    """Let a disconnected member reach the hub again."""
    state = "can reach the hub again" if links.reconnect(_existing(folder), member) else "was not disconnected"
    typer.echo(f"{member} {state}.")


@app.command()
def down(folder: FolderOption = DEFAULT_FOLDER) -> None:
    """End every process of the sandbox and delete its data."""
    if uses_kind := KindFleet(folder).exists:
        KindFleet(folder).remove()
    removed = uses_kind or Sandbox.remove(folder)
    typer.echo("The sandbox is gone." if removed else f"There is no sandbox in {folder}.", err=True)


def _kind_status(kind: KindFleet, output: Output) -> None:
    exists, path = kind.running(), str(kind.kubeconfig())
    if output is Output.JSON:
        clusters = [{"name": name, "kindName": kind.clusters[name], "exists": found} for name, found in exists.items()]
        typer.echo(json.dumps({"healthy": all(exists.values()), "kubeconfig": path, "clusters": clusters}, indent=2))
    else:
        lines = [f"{name:<11}{kind.clusters[name]}{'' if found else ' (missing)'}" for name, found in exists.items()]
        typer.echo("\n".join([f"{'CLUSTER':<11}NAME IN KIND", *lines, "", f"export KUBECONFIG={shlex.quote(path)}"]))
    if not all(exists.values()):
        raise typer.Exit(1)


def _existing(folder: Path) -> Sandbox:
    if sandbox := Sandbox.attach(folder):
        return sandbox
    raise FleetError(f"There is no sandbox in {folder}; start one with `fleetctl sandbox up`.")


def _trouble(process: Json, where: str) -> str:
    member, _, role = process["name"].rpartition("-")
    if (role, process["state"]) == ("agent", "paused"):
        return f"{member} is disconnected; run `fleetctl sandbox reconnect {member}{where}`"
    return f"{process['name']} is {process['state']}; see {process['log']}"


def _about_nodes(described: Json) -> str:
    if described["nodes"] == "simulated":
        return NO_CONTAINERS
    return (
        "The nodes are real and reach no registry: use the image sandbox/web:1, or `fleetctl sandbox load` your own.\n"
        f"Pods reach the hub at {described['clusters'][0]['serverForPods']}, which `join` needs as --hub-server."
    )


def summary(described: Json) -> str:
    folder = Path(described["folder"])
    where = "" if folder == DEFAULT_FOLDER.resolve() else f" --dir {shlex.quote(str(folder))}"
    if all(process["state"] == "stopped" for process in described["processes"]):
        return f"The sandbox has stopped. Its logs are in {folder / 'logs'}; `fleetctl sandbox up{where}` replaces it."
    lines = [f"{'CLUSTER':<11}{'SERVER':<25}{'JOINED':<8}LABELS"]
    for cluster in described["clusters"]:
        joined = {True: "yes", False: "no", None: "-"}[cluster.get("joined")]
        labels = ",".join(f"{key}={value}" for key, value in cluster.get("labels", {}).items())
        lines.append(f"{cluster['name']:<11}{cluster['server']:<25}{joined:<8}{labels or '-'}")
    troubled = [process for process in described["processes"] if process["state"] != "running"]
    lines += ["", *(_trouble(each, where) for each in troubled), _about_nodes(described)]
    return "\n".join(
        [
            *lines,
            "",
            "Each cluster is a context of its name, and hub is the current one:",
            f"  export KUBECONFIG={shlex.quote(described['kubeconfig'])}",
            f"  alias kubectl={shlex.quote(described['kubectl'])}  # if you have no kubectl",
            f"Logs are in {folder / 'logs'}. To remove it all: fleetctl sandbox down{where}",
        ]
    )

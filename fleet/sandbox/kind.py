"""A fleet of kind clusters, set up by `install` and `join` as a real one is."""

import asyncio
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import yaml
from pydantic import BaseModel, ValidationError

from fleet.api.canonical import fingerprint
from fleet.api.errors import FleetError
from fleet.manifests.shipped import shipped
from fleet.runtime.client import Client
from fleet.runtime.credentials import Kubeconfig
from fleet.sandbox.options import HUB, Options
from fleet.sandbox.state import KIND_STATE, Folder, write_private
from fleet.setup.cluster import Cluster
from fleet.setup.install import install
from fleet.setup.join import JoinOptions, join
from fleet.setup.objects import HubOptions

IMAGE = "fleet-placement:sandbox"
_PATIENCE_SECONDS = 300


class _Record(BaseModel):
    clusters: dict[str, str] = {}
    """kind's name for each. A cluster is recorded before it is made, so `down` finds what an interruption left."""


class KindFleet:
    def __init__(self, path: Path) -> None:
        self.folder = Folder(path)
        self._state = self.folder.path / KIND_STATE

    @property
    def exists(self) -> bool:
        return self._state.exists()

    @property
    def clusters(self) -> dict[str, str]:
        try:
            return _Record.model_validate_json(self._state.read_bytes()).clusters
        except ValidationError:
            raise FleetError(
                f"Cannot read {self._state}; delete its clusters with kind, and then the folder."
            ) from None

    def running(self) -> dict[str, bool]:
        known = _run("kind", "get", "clusters").split()
        return {name: cluster in known for name, cluster in self.clusters.items()}

    def kubeconfig(self, cluster: str | None = None) -> Path:
        if cluster and cluster not in self.clusters:
            raise FleetError(f"The sandbox has no cluster {cluster}; choose from {', '.join(self.clusters)}.")
        return self.folder.credentials / f"{cluster}.kubeconfig" if cluster else self.folder.kubeconfig

    def start(self, options: Options, image: str | None, progress: Callable[[str], None]) -> None:
        """Without `image`, one is built from this checkout."""
        _run("kind", "get", "clusters")
        with self.folder.locked():
            if any(self.folder.path.iterdir()):
                raise FleetError(f"{self.folder.path} is in use; run `fleetctl sandbox down`, or choose another --dir.")
            if options.install and not image:
                progress("Building the image")
                _run("docker", "build", "--tag", IMAGE, str(_checkout()))
            self._create([HUB, *(member.name for member in options.members)], progress)
            if options.install:
                for name, cluster in self.clusters.items():
                    progress(f"Loading the image into {name}")
                    _run("kind", "load", "docker-image", image or IMAGE, "--name", cluster)
                asyncio.run(self._set_up(options, image or IMAGE, progress))

    def remove(self) -> None:
        with self.folder.locked():
            for name, cluster in self.clusters.items():
                _run("kind", "delete", "cluster", "--name", cluster, "--kubeconfig", str(self.kubeconfig(name)))
            self._state.unlink()
            self.folder.remove()

    def _create(self, names: list[str], progress: Callable[[str], None]) -> None:
        self.folder.credentials.mkdir(mode=0o700)
        record, prefix = _Record(), f"fleet-{fingerprint(bytes(self.folder.path))[:6]}"
        merged: dict[str, list[object]] = {"clusters": [], "users": [], "contexts": []}
        for name in names:
            progress(f"Creating the kind cluster {name}")
            record.clusters[name] = f"{prefix}-{name}"
            write_private(self._state, record.model_dump_json(indent=2))
            # With a file of its own, kind leaves the user's kubeconfig alone.
            own = self.kubeconfig(name)
            _run("kind", "create", "cluster", "--name", record.clusters[name], "--kubeconfig", str(own), "--wait", "3m")
            config = yaml.safe_load(own.read_text())
            merged["clusters"].append(config["clusters"][0] | {"name": name})
            merged["users"].append(config["users"][0] | {"name": name})
            merged["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
        header = {"apiVersion": "v1", "kind": "Config", "current-context": HUB}
        write_private(self.folder.kubeconfig, yaml.safe_dump(header | merged))

    async def _set_up(self, options: Options, image: str, progress: Callable[[str], None]) -> None:
        internal = yaml.safe_load(_run("kind", "get", "kubeconfig", "--internal", "--name", self.clusters[HUB]))
        server = internal["clusters"][0]["cluster"]["server"]
        async with await self._connect(HUB) as hub:
            chosen = HubOptions(image, allow_workloads=False)
            await install(await Cluster.open(hub, _PATIENCE_SECONDS), chosen, progress)
            for member in options.members:
                async with await self._connect(member.name) as client:
                    clusters = [await Cluster.open(each, _PATIENCE_SECONDS) for each in (hub, client)]
                    wanted = JoinOptions(member.name, member.labels, image, server, options.heartbeat_seconds)
                    await join(clusters[0], clusters[1], wanted, progress)

    async def _connect(self, cluster: str) -> Client:
        return await Client.connect(Kubeconfig(self.folder.kubeconfig, cluster), field_manager="fleetctl")


def _checkout() -> Path:
    with suppress(FleetError):
        return shipped("Dockerfile").parent
    raise FleetError("Only a checkout of Fleet can build the image; build it in one, and name it with --image.")


def _run(program: str, *arguments: str) -> str:
    if (path := shutil.which(program)) is None:
        raise FleetError(f"The kind provider needs {program}; install it, or leave out --provider for local processes.")
    done = subprocess.run([path, *arguments], capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    if done.returncode:
        last_words = (done.stderr.strip().splitlines() or ["no output"])[-1][:300]
        raise FleetError(
            f"`{program} {arguments[0]}` failed ({last_words}); check that Docker runs, "
            "and clear up with `fleetctl sandbox down`."
        )
    return done.stdout

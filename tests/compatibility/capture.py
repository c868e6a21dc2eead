"""Writes the fixtures of this release from real sandboxes: `python -m tests.compatibility.capture`."""

import base64
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

from fleet.api import kinds, names
from fleet.api.meta import Json
from fleet.api.models import KINDS
from fleet.api.release import installed_version
from fleet.cli.columns import COLUMNS
from fleet.sandbox.kind import KindFleet
from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from tests.compatibility import manuals
from tests.compatibility.releases import BINARIES, FOLDER, PYTHON, Release, without_ballast
from tests.compatibility.scene import Scene
from tests.compatibility.surface import surface
from tests.harness import Kube, consistently, eventually

_BUILT_IN = ("Namespace", "ConfigMap", "Secret", "Service", "Deployment", "ServiceAccount", "ResourceQuota")
_BUILT_IN += ("ClusterRole", "Role", "RoleBinding", "Lease", "Job", "PersistentVolumeClaim")
_HUB_KINDS = (*_BUILT_IN, kinds.CLUSTER_PROFILE, *(kind.resource for kind in KINDS))
_MEMBER_KINDS = (*_BUILT_IN, kinds.APPLIED_WORK)
_TOKEN = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")
# Stands in for kind, of which only the files that Fleet writes around it are captured.
_KIND = '#!/bin/sh\nif [ "$1" = create ]; then cp "{kubeconfig}" "$6"; fi\n'


def capture_fleet(scratch: Path) -> dict[str, str]:
    with Sandbox.start(scratch / "bare", Options(members=numbered_members(2), install=False)) as sandbox:
        scene = Scene(sandbox)
        scene.play()
        eventually(lambda: _is_at_rest(scene.clusters["hub"]))
        questions = [f"get {table} -A" for table in COLUMNS] + ["status mover", "explain mover", "explain trainer"]
        questions += [f"status {name}" for name in ("split", "piped", "undone", "paused", "frozen", "held")]
        answers = {each: json.loads(scene.fleetctl(*each.split(), "-o", "json")) for each in questions}
        files = {"export.json": scene.fleetctl("export"), "answers.json": json.dumps(answers, indent=1) + "\n"}
        for name, cluster in scene.clusters.items():
            objects = [each for kind in (_HUB_KINDS if name == "hub" else _MEMBER_KINDS) for each in cluster.list(kind)]
            kept = [_cleaned(each, on_hub=name == "hub") for each in objects if _concerns_fleet(each)]
            files[f"{name}.jsonl"] = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in kept)
    return files


def _is_at_rest(hub: Kube) -> bool:
    """The objects are read kind by kind, and must fit together. A status can be held back for a second."""

    def versions() -> list[str]:
        moving = ("Work", "ClusterResourceBinding", "ResourceBinding", "ClusterResourcePlacement", "ResourcePlacement")
        return [each["metadata"]["resourceVersion"] for kind in moving for each in hub.list(kind)]

    before = versions()
    return consistently(lambda: versions() == before, seconds=6)


def _concerns_fleet(obj: Json) -> bool:
    name, namespace = obj["metadata"]["name"], obj["metadata"].get("namespace", "")
    if obj["kind"] == "ClusterRole":
        return name.startswith("fleet-") or names.SPEC_HASH in obj["metadata"].get("annotations", {})
    if (obj["kind"], name) == ("Namespace", "kube-system"):
        return True  # Its UID is how `join` knows the cluster.
    return not (namespace or name).startswith("kube-") and name not in ("default", "kubernetes", "kube-root-ca.crt")


def _cleaned(obj: Json, *, on_hub: bool) -> Json:
    if on_hub:
        obj["metadata"].pop("managedFields", None)  # Bulky, and it is the agent that decides by them.
    if obj["kind"] == "Secret":
        for key, value in obj["data"].items():
            obj["data"][key] = base64.b64encode(
                _TOKEN.sub("redacted", base64.b64decode(value).decode()).encode()
            ).decode()
    if obj["kind"] == "Lease":
        obj["spec"]["holderIdentity"] = "host_" + obj["spec"]["holderIdentity"].rpartition("_")[2]
    return obj


def capture_folders(scratch: Path) -> dict[str, str]:
    options = Options(members=numbered_members(1))
    with Sandbox.start(scratch / "processes", options) as sandbox:
        folder = sandbox.folder.path
        state = re.sub(r'("admin_token": )"[^"]*"', r'\1"redacted"', (folder / "sandbox.json").read_text())
        for path, mark in ((folder, FOLDER), (sandbox.kubectl.parent, BINARIES), (sys.executable, PYTHON)):
            state = state.replace(str(path), mark)
        files = {"sandbox/sandbox.json": state + "\n", "sandbox/files.txt": _listing(folder)}
        (scratch / "kind").write_text(_KIND.format(kubeconfig=sandbox.kubeconfig()))
        (scratch / "kind").chmod(0o755)
        with mock.patch.dict(os.environ, PATH=f"{scratch}{os.pathsep}{os.environ['PATH']}"):
            kind = KindFleet(scratch / "with-kind")
            kind.start(options.model_copy(update={"install": False}), None, print)
    record = (kind.folder.path / "kind.json").read_text()
    return files | {"kind/kind.json": record + "\n", "kind/files.txt": _listing(kind.folder.path)}


def _listing(folder: Path) -> str:
    """The other files are keys, logs and etcd's data, so only their names are kept."""
    return "".join(f"{path.relative_to(folder)}\n" for path in sorted(folder.rglob("*")) if not path.is_dir())


def main() -> None:
    target = Release(installed_version()).folder
    if target.exists():
        sys.exit(f"{target} exists, and a release's fixtures never change; raise the version in pyproject.toml.")
    scratch = Path(tempfile.mkdtemp(prefix="fleet-capture-")).resolve()
    print(f"After a failure, the logs are in {scratch}.")
    files = capture_fleet(scratch) | capture_folders(scratch) | {"surface.txt": "\n".join(sorted(surface())) + "\n"}
    for name, text in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_text(without_ballast(text), encoding="utf-8")
    shutil.rmtree(scratch)
    print(f"Wrote {target}.")
    manuals.write()


if __name__ == "__main__":
    main()

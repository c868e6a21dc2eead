"""Argo CD's application controller and repo server as a pod on the hub, and a Git repository for them to sync."""

import subprocess

import yaml

from fleet.manifests.shipped import shipped
from tests.harness import eventually, namespace
from tests.harness.builders import manifest
from tests.harness.objects import custom_kind
from tests.real.programs import path_of
from tests.real.web import PATIENCE

NAMESPACE, _API, _RBAC = "fleet-argocd", "argoproj.io/v1alpha1", "rbac.authorization.k8s.io"
_OURS = {"app.kubernetes.io/part-of": "argocd"}
_COMMANDS = {
    "redis": "redis-server --bind 127.0.0.1 --save ''",
    "argocd-repo-server": "/argocd --redis 127.0.0.1:6379",
    "argocd-application-controller": "/argocd --redis 127.0.0.1:6379 --repo-server 127.0.0.1:8081",
}


def install(hub, image, repositories):
    hub.create(namespace(NAMESPACE))
    for kind in ("Application", "AppProject", "ApplicationSet"):
        definition = custom_kind("argoproj.io", kind, ("v1alpha1",))
        definition["spec"]["versions"][0].pop("subresources", None)
        hub.create(definition)
    settings = yaml.safe_load(shipped("docs/examples/gitops/argocd-cm.yaml").read_text())["data"]
    hub.create(manifest("v1", "ConfigMap", "argocd-cm", NAMESPACE, labels=_OURS, data=settings))
    key = {"server.secretkey": "unused"}
    hub.create(manifest("v1", "Secret", "argocd-secret", NAMESPACE, labels=_OURS, stringData=key))
    role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "cluster-admin"}
    subjects = [{"kind": "ServiceAccount", "name": "argocd", "namespace": NAMESPACE}]
    hub.create(manifest("v1", "ServiceAccount", "argocd", NAMESPACE))
    hub.create(manifest(f"{_RBAC}/v1", "ClusterRoleBinding", "argocd", roleRef=role, subjects=subjects))
    project = {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    }
    eventually(lambda: hub.create(manifest(_API, "AppProject", "default", NAMESPACE, spec=project)))
    pod = hub.create(_pod(image, {"argocd": path_of("argocd"), "git": repositories}))
    eventually(lambda: hub.refresh(pod)["status"]["phase"] == "Running", PATIENCE)


def _pod(image, files):
    containers = [
        {
            "name": name,
            "image": image,
            "command": ["sh", "-c", f"mkdir -p /app/config/ssh /app/config/tls && exec {command}"],
            "env": [{"name": "ARGOCD_BINARY_NAME", "value": name}, {"name": "ARGOCD_GPG_ENABLED", "value": "false"}],
            "volumeMounts": [{"name": each, "mountPath": f"/{each}", "readOnly": True} for each in files],
        }
        for name, command in _COMMANDS.items()
    ]
    volumes = [{"name": name, "hostPath": {"path": str(path)}} for name, path in files.items()]
    spec = {"serviceAccountName": "argocd", "containers": containers, "volumes": volumes}
    return manifest("v1", "Pod", "argocd", NAMESPACE, spec=spec)


class Application:
    """A repository that Argo CD syncs by itself."""

    def __init__(self, hub, repositories, name):
        self._hub, self._folder = hub, repositories / name
        self._folder.mkdir()
        self._git("init", "--initial-branch=main")
        spec = {
            "project": "default",
            "source": {"repoURL": f"file:///git/{name}", "path": ".", "targetRevision": "main"},
            "destination": {"server": "https://kubernetes.default.svc"},
            "syncPolicy": {"automated": {"prune": True}},
        }
        self.object = manifest(_API, "Application", name, NAMESPACE, spec=spec)

    def push(self, *objects):
        (self._folder / "all.yaml").write_text(yaml.safe_dump_all(objects))
        self._git("add", "--all")
        self._git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Release")
        self._hub.apply(self.object)
        self._hub.patch(self.object, {"metadata": {"annotations": {"argocd.argoproj.io/refresh": "hard"}}})

    def wait_for(self, health, operation="Succeeded"):
        """Of the latest commit."""
        wanted = health, operation, self._git("rev-parse", "HEAD")

        def reached():
            status = self._hub.refresh(self.object)["status"]
            sync = status["operationState"]
            assert (status["health"]["status"], sync["phase"], sync["syncResult"]["revision"]) == wanted, status
            return status

        return eventually(reached, PATIENCE)

    def _git(self, *arguments):
        return subprocess.check_output(["git", "-C", self._folder, *arguments], text=True).strip()

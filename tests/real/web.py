"""An application for real nodes, and the ways to look at it."""

import subprocess

from tests.harness import Refused, deployment
from tests.harness.builders import manifest

PATIENCE = 90
"""In seconds, for anything that waits for a container."""


def web(namespace, tag, *, claim=""):
    obj = deployment("web", namespace, image=f"sandbox/web:{tag}")
    pod = obj["spec"]["template"]["spec"]
    pod["containers"][0]["readinessProbe"] = {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 1}
    if claim:
        pod["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
        pod["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    return obj


def service(namespace, **spec):
    spec |= {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]}
    return manifest("v1", "Service", "web", namespace, spec=spec)


def answer_of(member, namespace):
    """What the Service says to a GET, or None."""
    try:
        return member.text(f"/api/v1/namespaces/{namespace}/services/web:80/proxy/").strip()
    except Refused:
        return None


def kubectl(sandbox, cluster, *arguments):
    command = [sandbox.kubectl, "--kubeconfig", sandbox.kubeconfig(cluster), "--cache-dir", sandbox.folder.logs]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False, timeout=90)
    assert done.returncode == 0, done.stderr
    return done.stdout

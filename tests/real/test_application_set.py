"""Argo CD's ApplicationSet controller follows a published decision. It needs no nodes, so it runs as a process."""

import os
import subprocess

import yaml

from fleet.manifests.shipped import shipped
from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Kube, eventually, namespace
from tests.harness.builders import manifest
from tests.harness.objects import custom_kind, names_of
from tests.real.programs import path_of

HOME, OURS = "argocd", {"app.kubernetes.io/part-of": "argocd"}


def prepare(hub, members):
    hub.create(namespace(HOME))
    for kind in ("Application", "AppProject", "ApplicationSet"):
        hub.create(custom_kind("argoproj.io", kind, ("v1alpha1",)))
    hub.create(manifest("v1", "ConfigMap", "argocd-cm", HOME, labels=OURS))
    hub.create(manifest("v1", "Secret", "argocd-secret", HOME, labels=OURS, stringData={"server.secretkey": "unused"}))
    eventually(lambda: hub.create(manifest("argoproj.io/v1alpha1", "AppProject", "default", HOME, spec={})))
    for name in members:
        labels = {"argocd.argoproj.io/secret-type": "cluster"}
        cluster = {"name": name, "server": f"https://{name}.invalid", "config": "{}"}
        hub.create(manifest("v1", "Secret", name, HOME, labels=labels, stringData=cluster))
    for each in yaml.safe_load_all(shipped("docs/examples/gitops/applicationset.yaml").read_text()):
        eventually(lambda each=each: hub.create(each))


def test_an_application_is_made_for_each_chosen_cluster(tmp_path):
    addresses = [
        f"--{each}=127.0.0.1:0" for each in ("metrics-addr", "probe-addr", "webhook-addr", "argocd-repo-server")
    ]
    with Sandbox.start(tmp_path / "sandbox", Options(members=numbered_members(2))) as sandbox:
        prepare(hub := Kube(sandbox.kubeconfig("hub")), sandbox.members)
        env = {"ARGOCD_BINARY_NAME": "argocd-applicationset-controller", "KUBECONFIG": str(sandbox.kubeconfig("hub"))}
        with subprocess.Popen([path_of("argocd"), f"--namespace={HOME}", *addresses], env=os.environ | env) as argo:
            try:
                eventually(lambda: names_of(hub.list("Application", HOME)) == ["guestbook-member-2"])
                hub.patch(("ClusterResourcePlacement", "guestbook"), {"spec": {"policy": {"numberOfClusters": 2}}})
                eventually(lambda: len(hub.list("Application", HOME)) == 2)
            finally:
                argo.kill()

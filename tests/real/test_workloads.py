"""An add-on from a real Helm, and the manual's application on top of it, on a real node."""

import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest

from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Fleet, Kube, eventually, pick_all
from tests.harness.in_process import against, invoke
from tests.harness.metrics import agent_metric, sent_by_agent
from tests.harness.objects import image_of
from tests.manual.pages import ROOT
from tests.real.programs import path_of
from tests.real.web import PATIENCE, answer_of, kubectl

pytestmark = pytest.mark.timeout(400)
WEBHOOK, INJECTED = ("ValidatingWebhookConfiguration", "gate"), "aW5qZWN0ZWQ="
ADD_ON = (
    WEBHOOK,
    ("APIService", "v1beta1.metrics.gate.example"),
    ("ClusterRole", "gate"),
    ("Deployment", "gate", "kube-system"),
    ("CustomResourceDefinition", "gatepolicies.gate.example"),
)


@pytest.fixture
def fleet(tmp_path):
    with Sandbox.start(tmp_path / "sandbox", Options(members=numbered_members(1), real_nodes=True)) as sandbox:
        yield Fleet(sandbox, Kube(sandbox.kubeconfig()), {"member-1": Kube(sandbox.kubeconfig("member-1"))}, "store")


def release_add_on(fleet, tag, folder):
    chart = ["template", "gate", Path(__file__).with_name("addon"), "-n", "kube-system", "--include-crds"]
    rendered = subprocess.check_output(
        [path_of("helm"), *chart, f"--set=image=sandbox/web:{tag}"], env={"HOME": folder}
    )
    (file := folder / "add-on.yaml").write_bytes(rendered)
    bundled = invoke("bundle", "gate", "-n", "kube-system", "--place", "-f", file)
    assert bundled.returncode == 0, bundled.stderr
    file.write_text(bundled.stdout)
    kubectl(fleet.sandbox, "hub", "apply", "-f", file)


def release_application(fleet, tag, folder):
    shutil.copytree(ROOT / "docs/examples/application", copy := folder / f"application-{tag}")
    settings = copy / "kustomization.yaml"
    settings.write_text(
        settings.read_text().replace('newTag: "1"', f'newTag: "{tag}"').replace("hello", f"hello-{tag}")
    )
    kubectl(fleet.sandbox, "hub", "apply", "--force", "-k", copy)


def story(changes, *apps):
    """What these apps' pods did, in order: the first ones that end, and the others that start."""
    told = {}
    for _, pod in changes:
        app, image = pod["metadata"]["labels"].get("app"), pod["spec"]["containers"][0]["image"]
        if app == apps[0] and pod["status"]["phase"] == "Succeeded":
            told[pod["metadata"]["uid"]] = f"{app} {image[-1]}"
        elif app == apps[1]:
            told[image] = f"{app} {image[-1]}"
    return ", ".join(told.values())


def test_an_add_on_and_an_application_are_released_twice_and_removed(fleet, tmp_path):
    hub, member, sandbox = fleet.hub, fleet.members["member-1"], fleet.sandbox
    ctl = against(sandbox.kubeconfig("hub")).must

    def in_database(script):
        return kubectl(sandbox, "member-1", "-n", "store", "exec", "database-0", "--", "sh", "-c", script)

    with member.watch("Pod") as changes:
        release_application(fleet, 1, tmp_path)
        app = fleet.place(pick_all(), dependsOn=[{"name": "gate"}])
        fleet.wait_for("Ready", "False", "WaitingForDependency")
        release_add_on(fleet, 1, tmp_path)
        ctl("wait", "gate", "store", "--timeout", "150s")
        member.patch(WEBHOOK, [{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": INJECTED}])
        in_database("echo kept >/data/file")
        member.patch(("Deployment", "web", "store"), {"spec": {"replicas": 3}})

        release_add_on(fleet, 2, tmp_path)
        ctl("wait", "gate", "--timeout", "90s")
        release_application(fleet, 2, tmp_path)
        ctl("wait", "store", "--timeout", "90s")
        eventually(lambda: answer_of(member, "store") == "sandbox/web:2", PATIENCE)
    assert story(changes, "convert", "gate") == "convert 1, gate 1, convert 2, gate 2"
    assert story(changes, "migrate", "web") == "migrate 1, web 1, migrate 2, web 2"
    web = member.get("Deployment", "web", "store")
    assert (image_of(web), web["spec"]["replicas"], in_database("cat /data/file")) == ("sandbox/web:2", 3, "kept\n")
    assert member.get(*WEBHOOK)["webhooks"][0]["clientConfig"]["caBundle"] == INJECTED
    assert [each for each in ADD_ON if hub.find(*each)] == []

    # A new agent knows nothing, so it looks at every object.
    eventually(lambda: not member.list("batch/v1/Job", "store"), PATIENCE)
    sandbox.agent("member-1").restart()
    of_agent = partial(agent_metric, sandbox, "member-1")
    eventually(lambda: of_agent("controller_runtime_reconcile_total", controller="work") >= len(hub.list("Work")))
    eventually(
        lambda: (
            of_agent("workqueue_depth", name="work") + of_agent("controller_runtime_active_workers", controller="work")
            == 0
        )
    )
    assert [sent_by_agent(sandbox, "member-1", each) for each in ("POST", "PUT", "PATCH", "DELETE")] == [0] * 4

    hub.delete((app["kind"], "gate"))
    hub.delete(app)
    eventually(lambda: not any(member.find(*each) for each in ADD_ON), PATIENCE)
    assert member.get("PersistentVolumeClaim", "data-database-0", "store")["status"]["phase"] == "Bound"

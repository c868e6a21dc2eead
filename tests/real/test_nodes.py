"""Containers run under Fleet. The tests share one sandbox of real nodes, which the last of them takes down."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from fleet.sandbox.processes import has_ended
from fleet.sandbox.real.images import built_in_images
from fleet.sandbox.real.requirements import program
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Fleet, Kube, eventually, pick_all, pick_fixed
from tests.harness.builders import manifest
from tests.harness.cli import assert_explained, fleetctl
from tests.harness.in_process import invoke
from tests.harness.objects import rolling
from tests.harness.works import wait_bound
from tests.real.web import PATIENCE, answer_of, kubectl, service, web


def machine():
    """What a kubelet would change if it could."""
    settings = ("vm/overcommit_memory", "kernel/panic", "kernel/hostname", "net/ipv4/ip_forward")
    folders = ("/var/lib/kubelet", "/var/lib/cni", "/var/log/pods", "/run/netns", "/opt/containerd", "/usr/libexec")
    return (
        Path("/proc/self/mountinfo").read_text(),
        set(psutil.net_if_addrs()),
        [Path("/proc/sys", each).read_text() for each in settings],
        [sorted(Path(each).glob("*")) for each in folders],
        [each for each in Path("/sys/fs/cgroup").glob("*/*") if each.name.startswith(("kube", "k8s"))],
    )


@pytest.fixture(scope="module")
def untouched():
    return machine()


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory, untouched):
    folder = tmp_path_factory.mktemp("real") / "a sandbox"
    up = fleetctl("sandbox", "up", "--nodes", "real", "--members", "2", "--dir", folder)
    assert up.returncode == 0, up.stderr
    yield Sandbox.attach(folder)
    Sandbox.remove(folder)


@pytest.fixture
def fleet(sandbox, request):
    members = {name: Kube(sandbox.kubeconfig(name)) for name in sandbox.members}
    return Fleet(sandbox, Kube(sandbox.kubeconfig()), members, request.node.name[5:25].replace("_", "-").strip("-"))


def answers(fleet):
    return [answer_of(member, fleet.name) for member in fleet.members.values()]


def wait_ready(fleet):
    eventually(fleet.wait_ready, PATIENCE)


def shell(fleet, script, where="deployment/web"):
    return kubectl(fleet.sandbox, "member-1", "--namespace", fleet.name, "exec", where, "--", "sh", "-c", script)


def test_each_cluster_answers_and_a_failing_probe_stops_a_rollout(fleet):
    fleet.app(web(fleet.name, 1), service(fleet.name, type="LoadBalancer"))
    fleet.place(pick_all(), strategy=rolling(1))
    eventually(lambda: answers(fleet) == ["sandbox/web:1"] * 2, PATIENCE)
    wait_ready(fleet)

    one = fleet.members["member-1"]
    (address,) = one.get("Service", "web", fleet.name)["status"]["loadBalancer"]["ingress"]
    fetch = f"timeout 4 wget -qO- http://web http://{address['ip']}"
    eventually(lambda: shell(fleet, fetch).split() == ["sandbox/web:1"] * 2)
    assert "Serving on port 8080" in kubectl(fleet.sandbox, "member-1", "logs", "-n", fleet.name, "deployment/web")

    def images():
        found = (member.get("Deployment", "web", fleet.name) for member in fleet.members.values())
        return sorted(each["spec"]["template"]["spec"]["containers"][0]["image"] for each in found)

    def failed_probes():
        events = (each for member in fleet.members.values() for each in member.list("Event", fleet.name))
        return sum(each["count"] for each in events if "statuscode: 404" in each["message"])

    fleet.hub.apply(web(fleet.name, "broken"))
    eventually(lambda: failed_probes() >= 3, PATIENCE)
    fleet.wait_for("Ready", False, "ResourceNotAvailableYet")
    assert (images(), answers(fleet)) == (["sandbox/web:1", "sandbox/web:broken"], ["sandbox/web:1"] * 2)

    fleet.hub.apply(web(fleet.name, 2))
    eventually(lambda: answers(fleet) == ["sandbox/web:2"] * 2, PATIENCE)


def test_during_a_move_some_cluster_always_answers(fleet):
    fleet.app(web(fleet.name, 1), service(fleet.name))
    placed = fleet.place(pick_fixed("member-1"), strategy=rolling(0, 1))
    eventually(lambda: answers(fleet) == ["sandbox/web:1", None], PATIENCE)
    wait_ready(fleet)
    heard, moved = [], threading.Event()

    def keep_asking():
        while not moved.wait(0.05):
            heard.append(any(answers(fleet)))

    with ThreadPoolExecutor() as pool:
        client = pool.submit(keep_asking)
        try:
            fleet.hub.patch(placed, {"spec": {"policy": pick_fixed("member-2")}})
            eventually(lambda: answers(fleet) == [None, "sandbox/web:1"], PATIENCE)
        finally:
            moved.set()
        client.result()
    assert set(heard) == {True}


def test_a_claims_file_outlives_its_placement(fleet):
    name, one = fleet.name, fleet.members["member-1"]
    request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    fleet.app(web(name, 1, claim="data"), manifest("v1", "PersistentVolumeClaim", "data", name, spec=request))
    wait_bound(fleet.hub, fleet.hub.get("PersistentVolumeClaim", "data", name))
    placed = fleet.place(pick_fixed("member-1"))
    wait_ready(fleet)
    eventually(lambda: shell(fleet, "echo orders > /data/file; echo written"), PATIENCE)

    fleet.hub.delete(placed)
    eventually(lambda: not fleet.hub.find(placed["kind"], name) and not one.list("Pod", name), PATIENCE)
    one.create(web(name, 2, claim="data"))
    assert eventually(lambda: shell(fleet, "cat /data/file"), PATIENCE) == "orders\n"


def test_a_pod_cannot_write_to_the_machine(fleet, tmp_path):
    container = {"name": "main", "image": "sandbox/web:1", "securityContext": {"runAsUser": 0}}
    container |= {"command": ["touch", "/host/file"], "volumeMounts": [{"name": "host", "mountPath": "/host"}]}
    volumes = [{"name": "host", "hostPath": {"path": str(tmp_path)}}]
    spec = {"restartPolicy": "Never", "containers": [container], "volumes": volumes}
    pod = (one := fleet.members["member-1"]).create(manifest("v1", "Pod", "writer", "default", spec=spec))
    eventually(lambda: one.refresh(pod)["status"]["phase"] in ("Succeeded", "Failed"), PATIENCE)
    assert "Read-only file system" in one.text("/api/v1/namespaces/default/pods/writer/log")
    assert list(tmp_path.iterdir()) == []


def test_a_released_host_path_volume_deletes_nothing_on_the_machine(fleet):
    one, size = fleet.members["member-1"], {"storage": "1Mi"}
    with TemporaryDirectory(dir="/tmp") as folder:  # Kubernetes deletes only those in /tmp.
        (file := Path(folder, "file")).touch()
        spec = {"capacity": size, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": folder}}
        spec |= {
            "persistentVolumeReclaimPolicy": "Delete",
            "claimRef": {"namespace": "default", "name": "a", "uid": "1"},
        }
        volume = one.create(manifest("v1", "PersistentVolume", "released", spec=spec))
        eventually(lambda: "read-only file system" in one.refresh(volume)["status"]["message"])
        assert file.exists()


def test_an_archive_is_loaded_and_anything_else_is_explained(sandbox, tmp_path):
    def load(file, *flags):
        return invoke("sandbox", "load", file, *flags, "--dir", sandbox.folder.path)

    (archive := tmp_path / "images.tar").write_bytes(built_in_images(program("busybox")).replace(b"/web:3", b"/own:3"))
    assert load(archive).stdout.count("docker.io/sandbox/own:3") == 2
    assert_explained(load(archive, "--cluster", "hub"), "no real node in hub", "member-1, member-2")
    assert_explained(load(tmp_path / "absent.tar"), "absent.tar", "No such file")
    assert_explained(load(__file__), "Cannot load", "docker save")


def test_down_leaves_no_process_and_the_machine_was_never_changed(sandbox, untouched):
    assert machine() == untouched
    tops = [psutil.Process(each.pid) for each in sandbox.processes.values()]
    family = [each for top in tops for each in (top, *top.children(recursive=True))]
    assert {"kubelet", "containerd"} <= {each.name() for each in family if each.is_running()}
    assert invoke("sandbox", "down", "--dir", sandbox.folder.path).returncode == 0
    assert all(map(has_ended, family))
    assert (machine(), sandbox.folder.path.exists()) == (untouched, False)

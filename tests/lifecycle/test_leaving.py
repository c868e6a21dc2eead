"""`leave` on members that `join` did not set up, whose agents hold no Lease and so cannot be seen to run."""

import shutil

import pytest

from fleet.api import kinds, names
from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Kube, config_map, eventually, namespace, placement
from tests.harness.cli import assert_explained
from tests.harness.in_process import against
from tests.lifecycle.placed import as_released, placed_on

PLACED = (("Namespace", "shop", ""), *(("ConfigMap", f"settings-{index}", "shop") for index in range(20)))


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    options = Options(members=numbered_members(2), hub=False, agents=False, join=False)
    with Sandbox.start(tmp_path_factory.mktemp("leaving"), options) as sandbox:
        # Taking the shipped agent's rights away does not stop this one.
        sandbox.start_agent("member-1", ["--kubeconfig", str(sandbox.kubeconfig("member-1"))], wait=False)
        sandbox.start_agent("member-2", wait=False)
        sandbox.start_fleet(agents=False)
        yield sandbox
    shutil.rmtree(sandbox.folder.etcd)


@pytest.mark.long
def test_workloads_outlast_a_leave_under_an_agent_that_still_runs(sandbox):
    """One test, because each step needs the ones before it and control planes are slow to start."""
    hub, one, two = (Kube(sandbox.kubeconfig(name)) for name in sandbox.clusters.names)
    run = against(sandbox.folder.kubeconfig)

    assert_explained(run("leave", "member-1", "--yes"), "Nothing shows", "--hub-only", "--member-only")
    for obj in (namespace("shop"), *(config_map(name, "shop") for _, name, _ in PLACED[1:]), placement("shop")):
        hub.create(obj)
    released = eventually(lambda: {member: as_released(placed_on(member, PLACED)) for member in (one, two)})
    assert_explained(run("leave", "member-1", "--member-context", "member-2", "--yes"), "is not the member")

    run.must("leave", "member-1", "--member-only", "--yes")
    assert not one.find(kinds.CRD, str(kinds.APPLIED_WORK))
    assert placed_on(one, PLACED) == released[one]
    assert hub.find(kinds.MEMBER_CLUSTER, "member-1")
    run.must("leave", "member-1", "--hub-only", "--yes")
    assert not hub.find(kinds.MEMBER_CLUSTER, "member-1")

    interrupt_a_leave(hub, two)
    assert_explained(run("join", "member-2"), "still leaving")
    hub.delete(placement("shop"))
    eventually(lambda: placed_on(two, PLACED) == released[two])
    run.must("leave", "member-2", "--force", "--yes")
    assert not two.find(kinds.CRD, str(kinds.APPLIED_WORK))
    assert {member: placed_on(member, PLACED) for member in released} == released

    run.must("join", "east", "--member-context", "member-1", "--no-wait")
    first_account = hub.get("ServiceAccount", "east-agent", "fleet-system")
    assert_explained(run("join", "east", "--member-context", "member-2", "--no-wait"), "another cluster", "--force")
    run.must("join", "east", "--member-context", "member-2", "--no-wait", "--force")
    assert hub.refresh(first_account)["metadata"]["uid"] != first_account["metadata"]["uid"]
    assert_explained(run("leave", "east", "--member-context", "member-1", "--yes"), "is not the member")


def interrupt_a_leave(hub, member):
    """At the worst moment: the agent has taken all its objects back."""
    (applied,) = member.list(kinds.APPLIED_WORK)
    member.patch(applied, {"metadata": {"finalizers": [names.LEAVE_FINALIZER]}})
    member.delete(member.get(kinds.CRD, str(kinds.APPLIED_WORK)))
    eventually(lambda: "is being deleted" in str(hub.get(kinds.WORK, "shop-work", "fleet-member-member-2")))

"""Joining, leaving and ClusterProfiles, as the hub sees them."""

import pytest

from tests.faults.rig import clock_off_by
from tests.harness import assert_condition, eventually, pick_all, pick_fixed, pick_n, states
from tests.harness.builders import manifest
from tests.harness.objects import PREFIX, custom_kind, event_messages, is_going

UNAPPROVED = {"api-approved.kubernetes.io": "unapproved, for a test"}


def member_cluster(name):
    spec = {"identity": {"kind": "User", "name": "agent"}}
    return manifest("cluster.kubernetes-fleet.io/v1beta1", "MemberCluster", name, spec=spec)


def test_joining_grants_a_namespace_and_repairs_it_without_a_heartbeat(hub_only):
    hub, name = hub_only.hub, hub_only.name
    cluster, home = hub.create(member_cluster(name)), f"fleet-member-{name}"
    eventually(lambda: assert_condition(hub.refresh(cluster), "Joined", "Unknown", "MemberClusterJoinStateUnknown"))
    assert hub.refresh(cluster)["metadata"]["labels"] == {PREFIX + "member-name": name}
    assert hub.get("InternalMemberCluster", name, home)["spec"] == {"state": "Join", "heartbeatPeriodSeconds": 60}
    role, binding = (
        hub.get("Role", f"fleet-role-{name}", home),
        hub.get("RoleBinding", f"fleet-rolebinding-{name}", home),
    )
    assert binding["subjects"] == [{"kind": "User", "name": "agent", "apiGroup": "rbac.authorization.k8s.io"}]

    hub.delete(binding)
    hub.patch(role, {"rules": []})
    hub.patch(cluster, {"metadata": {"labels": None}})
    eventually(lambda: hub.refresh(binding)["subjects"] == binding["subjects"])
    eventually(lambda: hub.refresh(role)["rules"] == role["rules"])
    eventually(lambda: hub.refresh(cluster)["metadata"]["labels"] == {PREFIX + "member-name": name})

    # No agent ever came, so the hub waits for none.
    hub.delete(cluster)
    eventually(lambda: is_going(hub.find("Namespace", home)))
    assert not event_messages(hub, cluster, "MemberClusterForceDeleted")


def test_a_name_that_cannot_be_a_namespace_says_so(hub_only):
    hub = hub_only.hub
    cluster = hub.create(member_cluster(f"{hub_only.name}.example"))
    eventually(lambda: assert_condition(hub.refresh(cluster), "ReadyToJoin", "False", message="without dots"))
    hub.delete(cluster)
    eventually(lambda: not hub.find("MemberCluster", cluster["metadata"]["name"]))


@pytest.mark.alone
def test_a_member_that_leaves_keeps_its_objects_and_adopts_them_when_it_returns(fleet):
    name, member = fleet.app(), fleet.members["member-3"]
    fleet.place(pick_all())
    fleet.wait_ready()
    uid = member.get("ConfigMap", "settings", name)["metadata"]["uid"]

    fleet.hub.delete(("MemberCluster", "member-3"))
    eventually(lambda: fleet.wait_ready()["status"]["summary"]["selected"] == 2)
    eventually(lambda: not fleet.hub.find("MemberCluster", "member-3"))
    assert not fleet.hub.find("Namespace", "fleet-member-member-3")
    assert "deletionTimestamp" not in member.get("ConfigMap", "settings", name)["metadata"]

    fleet.sandbox.join("member-3")
    eventually(lambda: fleet.wait_ready()["status"]["summary"]["available"] == 3)
    assert member.get("ConfigMap", "settings", name)["metadata"]["uid"] == uid


@pytest.mark.controls_hub
@pytest.mark.long
def test_a_silent_member_is_replaced_at_once_and_removed_by_force(hub_only, tmp_path):
    fleet, hub = hub_only, hub_only.hub
    spare, silent = (fleet.simulate(suffix, answer_works=True) for suffix in "ab")
    fleet.app()
    fleet.place(pick_n(1, fleet.simulated_labels))
    fleet.wait_ready()

    hub.delete(silent.object)
    eventually(lambda: list(fleet.bindings()) == [spare.name])
    fleet.wait_ready()
    assert hub.get("InternalMemberCluster", silent.name, silent.namespace)["spec"]["state"] == "Leave"
    assert "deletionTimestamp" not in silent.works()[0]["metadata"]

    fleet.sandbox.start_hub(env=clock_off_by(27, tmp_path))  # The shortest wait that the flag allows is 30 s.
    eventually(lambda: not hub.find("MemberCluster", silent.name))
    eventually(lambda: event_messages(hub, silent.object, "MemberClusterForceDeleted"))


def test_a_cluster_that_vanishes_without_leaving_frees_its_name(hub_only):
    fleet = hub_only
    cluster = fleet.simulate("a", answer_works=True)
    fleet.app()
    fleet.place(pick_fixed(cluster.name))
    fleet.wait_ready()
    fleet.hub.force_delete(cluster.object)
    eventually(lambda: not fleet.hub.find("Namespace", cluster.namespace))


@pytest.mark.controls_hub
def test_members_are_exported_once_the_hub_has_the_cluster_profile_crd(fleet):
    hub, kind = fleet.hub, "multicluster.x-k8s.io/v1alpha1/ClusterProfile"
    hub.create(custom_kind("multicluster.x-k8s.io", "ClusterProfile", ("v1alpha1",), annotations=UNAPPROVED))

    def profile(name, reason):
        found = hub.get(kind, name, "fleet-system")
        assert states(found)["ControlPlaneHealthy"].endswith(reason)
        return found

    real = eventually(lambda: profile("member-1", "MemberClusterAPIServerHealthy"))
    assert real["spec"] == {"clusterManager": {"name": "KubeFleet"}, "displayName": "member-1"}
    assert real["status"]["version"]["kubernetes"].startswith("v1.")
    assert "accessProviders" not in real["status"], "No member reports an address"
    hub.patch(real, {"spec": {"displayName": "edited"}})
    eventually(lambda: hub.refresh(real)["spec"] == real["spec"])

    dying = fleet.simulate("a", age=58)
    eventually(lambda: profile(dying.name, "MemberAgentHeartbeatLost"))
    hub.delete(dying.object)
    eventually(lambda: not hub.find(kind, dying.name, "fleet-system"))

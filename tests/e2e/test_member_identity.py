"""Two clusters whose agents use one member's name."""

import pytest

from fleet.api import names
from tests.harness import assert_condition, condition, config_map, eventually, namespace
from tests.harness.works import MEMBER

OTHER = "member-2"


@pytest.mark.alone
def test_a_second_cluster_applies_nothing_until_it_is_accepted(fleet, works, sandbox):
    def cluster():
        return fleet.hub.get("MemberCluster", MEMBER)

    def accept(uid):
        """As `fleetctl join --force` does."""
        fleet.hub.patch(cluster(), {"metadata": {"annotations": {names.CLUSTER_UID: uid}}})
        eventually(lambda: cluster()["status"]["clusterUid"] == uid)

    first, second = (fleet.members[each].get("Namespace", "kube-system")["metadata"]["uid"] for each in (MEMBER, OTHER))
    eventually(lambda: cluster()["metadata"]["annotations"][names.CLUSTER_UID] == first)
    sandbox.start_agent(OTHER, ["--name", MEMBER, "--hub-kubeconfig", str(sandbox.agent_hub_kubeconfig(MEMBER))])
    eventually(
        lambda: assert_condition(cluster(), "IdentityConflict", "True", "AnotherClusterUsesName", second) or True
    )
    works.applied(namespace(fleet.name))

    # A restore drops the status, and the second cluster is the first to report after it.
    sandbox.agent(MEMBER).kill()
    internal = fleet.hub.patch_status(("InternalMemberCluster", MEMBER, works.hub_namespace), None)
    assert eventually(lambda: fleet.hub.refresh(internal)["status"]).keys() == {"refusedCluster"}
    sandbox.agent(MEMBER).start()
    works.applied(namespace(fleet.name), config_map("settings", fleet.name))
    assert fleet.holders("Namespace", fleet.name) == {MEMBER}

    try:
        accept(second)
        eventually(lambda: fleet.holders("ConfigMap", "settings", fleet.name) == {MEMBER, OTHER})
        eventually(lambda: cluster()["status"]["refusedCluster"]["uid"] == first)
    finally:
        sandbox.agent(OTHER).kill()
        accept(first)
    eventually(lambda: not condition(cluster(), "IdentityConflict"))

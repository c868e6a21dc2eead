"""Steps for tests of what the delivery decision holds."""

from fleet.api import kinds, names
from fleet.api.meta import Key
from tests.harness.conditions import assert_condition
from tests.harness.waiting import eventually


def wait_held(fleet, reason, *clusters, name=None, namespace=""):
    """Return the hold once the placement's status has one for this reason on exactly these simulated clusters."""

    def held():
        placement = fleet.placement(name, namespace)
        assert placement["status"]["observedGeneration"] == placement["metadata"]["generation"]
        (hold,) = (each for each in placement["status"]["holds"] if each["reason"] == reason)
        assert hold["clusters"] == sorted(each.name for each in clusters)
        return hold

    return eventually(held)


def work_on(cluster, revision=0):
    """Wait for the cluster's only Work to be of this revision."""
    (work,) = eventually(
        lambda: [x for x in cluster.works() if x["metadata"]["labels"][names.PARENT_RESOURCE_INDEX] == str(revision)]
    )
    return work


def answer(fleet, cluster, revision=0, *, available=True):
    """Play the agent, and wait until the binding shows what it said."""
    cluster.answer(work_on(cluster, revision), available=available)

    def shown():
        bindings = fleet.children(kinds.CLUSTER_SCOPED.binding)
        (binding,) = (each for each in bindings if each["spec"]["targetCluster"] == cluster.name)
        assert_condition(binding, "Available", available)

    eventually(shown)


def revisions(*clusters):
    """Of each cluster's Work that is not being deleted, or None."""

    def revision(cluster):
        live = (each["metadata"] for each in cluster.works() if "deletionTimestamp" not in each["metadata"])
        return next((int(each["labels"][names.PARENT_RESOURCE_INDEX]) for each in live), None)

    return list(map(revision, clusters))


def budget(fleet, **spec):
    return fleet.hub.apply(kinds.DISRUPTION_BUDGET.new(Key("", fleet.name), spec=spec))

"""The steps that most tests of a running fleet share."""

from contextlib import ExitStack

from fleet.api import kinds, names
from tests.harness import builders
from tests.harness.conditions import assert_condition
from tests.harness.simulated import SimulatedCluster
from tests.harness.waiting import eventually


class Fleet:
    """One test's view of the fleet. Its app and its placement are called `name` unless they are given another."""

    def __init__(self, sandbox, hub, members, name, before_placing=lambda: None):
        self.sandbox, self.hub, self.members, self.name = sandbox, hub, members, name
        self.simulated_labels = {"simulated-by": name}
        """On this test's simulated clusters alone: `pick_all(fleet.simulated_labels)` leaves the real members out."""
        self._answering, self._before_placing = ExitStack(), before_placing

    def app(self, *objects, name=None):
        """Create a namespace on the hub with these objects, or else with the ConfigMap `settings`."""
        name = name or self.name
        self.hub.create(builders.namespace(name))
        for obj in objects or [builders.config_map("settings", name)]:
            self.hub.create(obj)
        return name

    def place(self, policy=None, *, name=None, **spec):
        self._before_placing()
        return self.hub.create(builders.placement(name or self.name, policy, **spec))

    def placement(self, name=None, namespace=""):
        return self.hub.get(kinds.family_of(namespace).placement, name or self.name, namespace)

    def wait_for(self, type_, status="True", reason=None, message="", *, name=None, namespace=""):
        """Return the placement once it has this condition for its current generation."""

        def holds():
            placement = self.placement(name, namespace)
            assert_condition(placement, type_, status, reason, message)
            return placement

        return eventually(holds)

    def wait_ready(self, name=None, namespace=""):
        return self.wait_for("Ready", name=name, namespace=namespace)

    def children(self, kind, name=None, namespace=""):
        """A placement's snapshots, bindings or Works."""
        return self.hub.list(kind, namespace, labels={names.PARENT_PLACEMENT: name or self.name})

    def bindings(self, name=None, namespace=""):
        """The placement's bindings that are neither unscheduled nor terminating, by cluster."""
        live = [
            binding
            for binding in self.children(kinds.family_of(namespace).binding, name, namespace)
            if binding["spec"]["state"] != "Unscheduled" and "deletionTimestamp" not in binding["metadata"]
        ]
        by_cluster = {binding["spec"]["targetCluster"]: binding for binding in live}
        assert len(by_cluster) == len(live), "A cluster has two live bindings"
        return by_cluster

    def holders(self, kind, name, namespace=""):
        """The real members that have this object, terminating or not."""
        return {member for member, kube in self.members.items() if kube.find(kind, name, namespace)}

    def simulate(self, suffix, labels=None, *, taints=(), answer_works=False, **report):
        """Join a SimulatedCluster called `<name>-<suffix>`. `report` is its first heartbeat."""
        cluster = SimulatedCluster(self.hub, f"{self.name}-{suffix}", self.simulated_labels | (labels or {}), taints)
        if answer_works:
            self._answering.enter_context(cluster.answering())
        cluster.report(**report)
        return cluster

    def close(self):
        self._answering.close()

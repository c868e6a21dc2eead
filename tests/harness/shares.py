"""Steps and manifests that the tests of divided replicas share."""

from tests.harness.builders import pick_all
from tests.harness.waiting import eventually


def weights(mode="Weighted", policy=None, **by_env):
    """Each value is a weight, or a whole entry."""
    entries = [
        {"selector": {"matchLabels": {"env": env}}} | (each if isinstance(each, dict) else {"weight": each})
        for env, each in by_env.items()
    ]
    return (policy or pick_all()) | {"replicas": {"divide": mode, "clusters": entries}}


def shares_of(fleet, name=None):
    """Of the first workload, in the order of the clusters' names."""
    return [each["spec"]["shares"][0]["replicas"] for _, each in sorted(fleet.bindings(name).items())]


def wait_shares(fleet, *numbers, name=None):
    def check():
        assert shares_of(fleet, name) == list(numbers)

    eventually(check)


def running(fleet, kind="Deployment", name="web", field="replicas"):
    """On each real member, or None."""
    found = (each.find(kind, name, fleet.name) for each in fleet.members.values())
    return [each and each["spec"].get(field) for each in found]


def wait_running(fleet, *numbers, **which):
    def check():
        assert running(fleet, **which) == list(numbers)

    eventually(check)


def scale(fleet, replicas):
    fleet.hub.patch(("Deployment", "web", fleet.name), {"spec": {"replicas": replicas}})

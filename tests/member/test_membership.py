import asyncio
from dataclasses import replace

import pytest

from fleet.api.errors import FleetError
from fleet.member.membership import report
from fleet.member.membership.namespaces import Namespace, namespace_map
from fleet.member.membership.providers import Collector, load_providers
from fleet.member.membership.usage import Node, Pod, resource_usage

METADATA = {"metadata": {"name": "x"}}


def pod(*requests):
    containers = [{"resources": {"requests": each}} for each in requests]
    return Pod.of(METADATA | {"spec": {"containers": containers}})


READY = [{"type": "Ready", "status": "True"}]


def asking(cpu, **fields):
    return {"resources": {"requests": {"cpu": cpu}}, **fields}


@pytest.mark.parametrize(
    ("spec", "free"),
    [
        ({"initContainers": [asking("3"), asking("2")]}, "7"),
        ({"initContainers": [asking("2", restartPolicy="Always")]}, "7"),
        ({"initContainers": [asking("2", restartPolicy="Always"), asking("3")]}, "5"),
        ({"initContainers": [asking("4"), asking("2", restartPolicy="Always")]}, "6"),
        (asking("4"), "6"),
        ({"overhead": {"cpu": "250m"}}, "8750m"),
        ({"nodeName": "cordoned"}, "10"),
    ],
)
def test_free_room_is_what_the_scheduler_could_use(spec, free):
    def node(name, conditions, **spec):
        return Node.of(
            {
                "metadata": {"name": name},
                "spec": spec,
                "status": {"conditions": conditions, "allocatable": {"cpu": "10"}},
            }
        )

    nodes = [
        node("open", READY),
        node("cordoned", READY, unschedulable=True),
        node("down", [READY[0] | {"status": "Unknown"}]),
    ]
    usage = resource_usage(
        nodes, [Pod.of(METADATA | {"spec": {"nodeName": "open", "containers": [asking("1")], **spec}})]
    )
    assert (usage["allocatable"]["cpu"], usage["available"]["cpu"]) == ("30", free)


def test_usage_counts_every_pod_and_extended_resources_and_never_goes_below_zero():
    amounts = {"cpu": "4", "memory": "1Gi", "nvidia.com/gpu": "1", "pods": "110"}
    node = Node.of(
        METADATA | {"status": {"conditions": READY, "capacity": amounts, "allocatable": amounts | {"cpu": "3500m"}}}
    )
    pods = [pod({"cpu": "10m"}, {"memory": "1Mi"})] * 150 + [pod({"nvidia.com/gpu": "3"})]
    assert resource_usage([node, node], pods) == {
        "capacity": {"cpu": "8", "memory": "2Gi", "nvidia.com/gpu": "2"},
        "allocatable": {"cpu": "7", "memory": "2Gi", "nvidia.com/gpu": "2"},
        "available": {"cpu": "5500m", "memory": "1898Mi", "nvidia.com/gpu": "0"},
        "nodeGroups": [{"count": 2, "free": amounts | {"cpu": "3500m"}}],
    }


def test_free_room_is_reported_node_by_node_in_few_groups_that_never_overstate():
    def node(number):
        status = {"conditions": READY, "allocatable": {"cpu": "200"}}
        return Node.of({"metadata": {"name": f"n{number}"}, "spec": {"unschedulable": number == 0}, "status": status})

    pods = [replace(pod({"cpu": str(number)}), node=f"n{number}") for number in range(101)]
    groups = resource_usage(map(node, range(101)), pods)["nodeGroups"]
    reported = sorted(int(each["free"]["cpu"]) for each in groups for _ in range(each["count"]))
    assert len(groups) <= 24
    assert all(real - 5 < told <= real for told, real in zip(reported, range(100, 200), strict=True))


def namespace(name, work="", **metadata):
    owners = [{"apiVersion": "placement.kubernetes-fleet.io/v1beta1", "kind": "AppliedWork", "name": work}]
    return Namespace.of({"metadata": {"name": name, "ownerReferences": owners if work else [], **metadata}})


def test_thousands_of_namespaces_are_listed_but_none_that_is_being_deleted():
    dying = namespace("dying", deletionTimestamp="2030-01-01T00:00:00Z")
    listed, condition = namespace_map([dying, *(namespace(f"team-{index}") for index in range(5000))])
    assert (len(listed), condition.is_true) == (5000, True)


def test_placed_namespaces_come_first_and_others_return_when_there_is_room():
    listed, condition = namespace_map([namespace("a"), namespace("b"), namespace("z", "w")], room=15)
    assert (listed, condition.reason) == ({"z": "w", "a": ""}, "Degraded")
    assert namespace_map([namespace("b"), namespace("z", "w")], room=15)[0] == {"z": "w", "b": ""}


def test_a_heartbeat_keeps_the_entries_of_other_agents_and_leaving_keeps_the_last_heartbeat():
    other = {"type": "MultiClusterServiceAgent"}
    joined = report.with_agent({"agentStatus": [other]}, [report.JOINED, report.HEALTHY], 1, 0, heartbeat=60)
    first, ours = report.with_agent(joined, [report.LEFT], 2, 120, heartbeat=None)["agentStatus"]
    assert (first, ours["lastReceivedHeartbeat"]) == (other, "1970-01-01T00:01:00Z")
    assert [(each["status"], each["observedGeneration"]) for each in ours["conditions"]] == [("False", 2), ("True", 1)]


class Moody:
    def __init__(self):
        self.mood = "broken"

    async def start(self, member):
        if self.mood == "broken":
            raise OSError("no meter")

    async def collect(self):
        if self.mood == "stuck":
            await asyncio.Future()
        return {"mood": self.mood}


async def test_a_provider_recovers_from_a_failed_start_and_from_any_number_of_slow_calls():
    collector = Collector(None, {"moody": (provider := Moody())}, timeout=0.001)

    async def collect(mood, now):
        provider.mood = mood
        values, conditions = await collector.collect(now)
        return values.get("mood"), [each.reason for each in conditions if not each.is_true]

    assert await collect("broken", 1) == (None, ["FailedToStart"])
    assert await collect("fine", 2) == (("fine", 2), [])
    for _ in range(4):
        assert await collect("stuck", 3) == (("fine", 2), ["TimedOut"])
    assert await collect("better", 4) == (("better", 4), [])


def test_a_provider_that_is_not_installed_is_named():
    with pytest.raises(FleetError, match="azure is not installed"):
        load_providers(["none", "azure"])

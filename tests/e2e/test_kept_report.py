"""What stays on a member is reported on the hub."""

import json

import pytest

from tests.harness import eventually
from tests.harness.cli import fleetctl
from tests.harness.objects import event_messages
from tests.harness.works import MEMBER, claim, wait_bound


@pytest.mark.controls_agent
@pytest.mark.long
def test_kept_objects_are_listed_until_they_are_deleted_or_placed_again(works, sandbox):
    def reported():
        kept = works.hub.get("MemberCluster", MEMBER)["status"].get("kept", {})
        return sorted(each["name"] for each in kept.get("resources", ()) if each["placement"] == works.name)

    def get_kept(*flags):
        return fleetctl("get", "kept", MEMBER, "--kubeconfig", sandbox.kubeconfig("hub"), *flags).stdout

    space = works.namespace()
    claims = [claim(each, space) for each in ("one", "three", "two")]
    works.applied(*claims, work_set="x/1")
    for each in claims:
        wait_bound(works.member, each)
    works.delete()
    eventually(lambda: reported() == ["one", "three", "two"])
    cluster, named = works.hub.get("MemberCluster", MEMBER), f"PersistentVolumeClaim {space}/one (BoundClaim)"
    eventually(lambda: named in str(event_messages(works.hub, cluster, "ResourcesKept")))
    rows = [each for each in json.loads(get_kept("-o", "json"))["items"] if each["namespace"] == space]
    assert [(each["cluster"], each["reason"]) for each in rows] == [(MEMBER, "BoundClaim")] * 3
    assert f"{MEMBER} PersistentVolumeClaim {space} one {works.name} BoundClaim" in " ".join(get_kept().split())

    sandbox.agent(MEMBER).kill()
    works.member.delete(claims[1])
    sandbox.agent(MEMBER).start()
    eventually(lambda: reported() == ["one", "two"])
    works.applied(claims[0], suffix="b")
    works.member.delete(claims[2])
    eventually(lambda: reported() == [])
    assert str(event_messages(works.hub, cluster, "ResourcesKept")).count(named) == 1

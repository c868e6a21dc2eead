"""A Secret's data is on a member once, in the Secret."""

import asyncio
import json

import pytest

from fleet.api import names
from fleet.api.secrets import encoded
from fleet.runtime.client import Client
from fleet.runtime.credentials import Kubeconfig
from fleet.setup.cluster import Cluster
from fleet.setup.encryption import encryption_warning
from tests.harness import eventually, pick_fixed
from tests.harness.builders import manifest
from tests.harness.objects import envelope
from tests.harness.works import MEMBER

PASSWORD = "correct horse"


def assert_not_repeated(live):
    assert live["data"]["password"] == encoded(PASSWORD)
    assert PASSWORD not in str(live["metadata"])
    assert encoded(PASSWORD) not in str(live["metadata"])


def test_a_placed_secrets_data_is_in_no_annotation_and_a_dropped_key_still_goes(fleet, works):
    plain = manifest("v1", "Secret", "plain", fleet.name, stringData={"password": PASSWORD, "old": "x"})
    boxed = manifest("v1", "Secret", "boxed", fleet.name, stringData={"password": PASSWORD})
    fleet.app(plain, envelope("box", fleet.name, secret=boxed))
    fleet.place(pick_fixed(MEMBER))
    fleet.wait_ready()
    works.member.patch(plain, {"data": {"theirs": encoded("y")}})
    fleet.hub.patch(plain, {"data": {"old": None}})
    eventually(lambda: works.live(plain)["data"].keys() == {"password", "theirs"})
    works.member.patch(boxed, {"data": {"password": encoded("drifted")}})
    eventually(lambda: assert_not_repeated(works.live(boxed)) or True)
    assert_not_repeated(works.live(plain))


@pytest.mark.parametrize("type_", ["ClientSideApply", "ServerSideApply"])
def test_what_an_earlier_agent_repeated_is_scrubbed_and_drift_is_still_found(works, type_):
    secret = manifest("v1", "Secret", "old", works.namespace(), data={"password": encoded(PASSWORD)})
    works.applied(secret, type=type_, whenToApply="IfNotDrifted")
    works.member.patch(secret, {"metadata": {"annotations": {names.LAST_APPLIED: json.dumps(secret)}}})
    eventually(lambda: assert_not_repeated(works.live(secret)) or True)
    works.member.patch(secret, {"data": {"password": encoded("drifted")}})
    works.entry("Applied", "FoundDrifts")


def test_a_hub_without_encryption_at_rest_is_recognised(sandbox):
    async def ask():
        async with await Client.connect(Kubeconfig(sandbox.kubeconfig("hub"))) as client:
            return await encryption_warning(await Cluster.open(client, 10))

    assert "does not appear to encrypt works" in asyncio.run(ask())

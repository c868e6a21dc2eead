"""What an agent that still runs does while `fleetctl leave` holds one of its AppliedWorks."""

from contextlib import contextmanager

import pytest

from fleet.api import names
from tests.faults.answers import Held
from tests.faults.proxy import Proxy
from tests.harness import config_map, eventually, namespace
from tests.harness.works import MEMBER


@contextmanager
def held(works):
    works.member.patch(works.applied_work(), {"metadata": {"finalizers": [names.LEAVE_FINALIZER]}})
    try:
        yield
    finally:
        works.member.patch(works.applied_work(), {"metadata": {"finalizers": None}})


def wait_until_seen(works):
    """The agent makes a deleted AppliedWork again, and hears of it after all earlier changes to that kind."""
    works.applied(suffix="marker")
    first = works.applied_work("marker")
    works.member.delete(first)
    eventually(lambda: (works.applied_work("marker") or first)["metadata"]["uid"] != first["metadata"]["uid"])


def test_an_object_that_leaves_the_work_stays(works):
    space, settings = namespace(works.name), config_map("settings", works.name)
    works.applied(space, settings)
    uid = works.uid(settings)
    with held(works):
        wait_until_seen(works)
        works.applied(space)
        assert (works.uid(settings), works.owners(settings)) == (uid, [])


@pytest.mark.controls_agent
def test_a_pass_that_is_under_way_gives_no_more_objects_an_owner_that_is_going(works, sandbox):
    settings = config_map("settings", works.name)
    with Proxy(sandbox, MEMBER) as link:
        sandbox.start_agent(MEMBER, server=link.url)
        first_wave = link.inject(slow := Held(), lambda call: (call.method, call.resource) == ("POST", "namespaces"))
        works.put(namespace(works.name), settings)
        eventually(lambda: first_wave.hits)
        with held(works):
            works.member.delete(works.applied_work())
            wait_until_seen(works)
            slow.release()
            works.entry("Applied", "ManifestApplyFailed", 1)
            assert not works.live(settings)

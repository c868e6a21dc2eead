"""A namespace passes from Work to Work while others act, and is neither deleted too soon nor forgotten."""

import asyncio
from contextlib import contextmanager

import pytest

from fleet.api import names
from tests.faults.answers import Held, refuse
from tests.faults.proxy import Proxy
from tests.harness import config_map, consistently, eventually, namespace
from tests.harness.objects import is_going
from tests.harness.works import MEMBER


@pytest.fixture
def link(works, sandbox):
    with Proxy(sandbox, MEMBER) as proxy:
        sandbox.start_agent(MEMBER, server=proxy.url)
        yield proxy


def on_namespace(works, method, below=""):
    return lambda call: (call.method, call.path) == (method, f"/api/v1/namespaces/{works.name}{below}")


@contextmanager
def handing_over(works, link, *third):
    """Work a leaves its namespace to b. What the block does to b is acted on before the new owner is written."""
    works.applied(namespace(works.name))
    # While b is busy creating its object, it cannot start a pass that would wait for the hand-over.
    create = link.inject(busy := Held(), on_namespace(works, "POST", "/configmaps"), 1)
    works.put(config_map("content", works.name), suffix="b")
    eventually(lambda: create.hits)
    patch = link.inject(new_owner := Held(), on_namespace(works, "PATCH"), 1)
    works.delete(wait=False)
    eventually(lambda: patch.hits)
    yield
    works.applied(*third, suffix="c")  # The agent has now seen what came before.
    link.inject(reads := Held(), on_namespace(works, "GET"))
    reads.release()
    busy.release()
    eventually(lambda: reads.answers)
    consistently(lambda: "deletionTimestamp" not in works.applied_work("b")["metadata"], 0.3)
    new_owner.release()
    eventually(lambda: not works.find())


@pytest.mark.controls_agent
def test_an_heir_that_looks_too_early_still_removes_the_object_in_the_end(works, link):
    with handing_over(works, link):
        works.put(suffix="b")
    eventually(lambda: is_going(works.live(namespace(works.name))))


@pytest.mark.controls_agent
def test_an_heir_that_is_deleted_meanwhile_passes_the_object_on(works, link):
    with handing_over(works, link, config_map("other", works.name)):
        works.delete("b", wait=False)
    eventually(lambda: not works.find("b"))
    assert works.uid(namespace(works.name))
    assert works.owners(namespace(works.name)) == ["c"]


@pytest.mark.controls_agent
def test_an_heir_that_is_abandoned_meanwhile_leaves_the_object_without_an_owner(works, link):
    with handing_over(works, link):
        works.hub.patch(works.find("b"), {"metadata": {"annotations": {names.ABANDON: "true"}}})
    eventually(lambda: not works.applied_work("b"))
    assert works.uid(namespace(works.name))
    assert works.owners(namespace(works.name)) == []


@pytest.mark.controls_agent
def test_a_new_owner_that_is_written_after_its_request_has_failed_is_not_forgotten(works, link):
    on_its_way, reading = [], asyncio.Lock()

    async def land_after_this_read(call):
        async with reading:
            answer = await call.forward()
            while on_its_way:
                await on_its_way.pop().forward()
        return answer

    async def time_out(call):
        await asyncio.sleep(0.1)  # The read that the hand-over itself sets off comes first.
        on_its_way.append(call)
        return await refuse(504)(call)

    works.applied(namespace(works.name))
    works.applied(config_map("content", works.name), suffix="b")
    link.inject(time_out, on_namespace(works, "PATCH"), 1)
    link.inject(land_after_this_read, on_namespace(works, "GET"))
    works.delete()
    works.put(suffix="b")
    eventually(lambda: is_going(works.live(namespace(works.name))))


@pytest.mark.controls_agent
def test_a_namespace_stays_while_an_object_in_it_is_between_two_works_of_another_placement(works, link):
    space, moving = namespace(works.name), config_map("moving", works.name)
    works.applied(space)
    works.applied(moving, suffix="b", work_set="old/2")
    works.applied(suffix="c", work_set="old/2")
    uids = works.uid(space), works.uid(moving)
    works.applied(suffix="b", work_set="new/2")
    link.inject(refuse(403), on_namespace(works, "GET"), 1)
    later = link.inject(lambda call: call.forward(), on_namespace(works, "GET"))
    works.delete(wait=False)
    eventually(lambda: len(later.hits) >= 2)
    works.applied(moving, suffix="c", work_set="new/2")
    eventually(lambda: not works.find())
    assert (works.uid(space), works.uid(moving), works.owners(space)) == (*uids, ["c"])


def test_a_work_that_holds_a_namespace_for_its_objects_gives_it_up_to_one_that_lists_it(works):
    space = namespace(works.name)
    works.applied(space)
    works.applied(config_map("content", works.name), suffix="b")
    works.delete()
    works.applied(space, suffix="c", whenToTakeOver="IfNoDiff")
    assert works.owners(space) == ["c"]

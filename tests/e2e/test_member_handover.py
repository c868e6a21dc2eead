"""What becomes of an object whose heir acts while the hand-over is still on its way to the API server."""

from contextlib import contextmanager

import pytest

from fleet.api import names
from tests.faults.answers import Held
from tests.faults.proxy import Proxy
from tests.harness import config_map, consistently, eventually, namespace
from tests.harness.works import MEMBER, Works


@pytest.fixture
def works(fleet):
    return Works(fleet)


@pytest.fixture
def link(works, sandbox):
    with Proxy(sandbox, MEMBER) as proxy:
        sandbox.start_agent(MEMBER, server=proxy.url)
        yield proxy


@contextmanager
def handing_over(works, link, *third):
    """Work a leaves its namespace to b. What the block does to b is acted on before the new owner is written."""
    path = f"/api/v1/namespaces/{works.name}"
    works.applied(namespace(works.name))
    # While b is busy creating its object, it cannot start a pass that would wait for the hand-over.
    create = link.inject(busy := Held(), lambda call: (call.method, call.path) == ("POST", f"{path}/configmaps"), 1)
    works.put(config_map("content", works.name), suffix="b")
    eventually(lambda: create.hits)
    patch = link.inject(new_owner := Held(), lambda call: (call.method, call.path) == ("PATCH", path), 1)
    works.delete(wait=False)
    eventually(lambda: patch.hits)
    yield
    works.applied(*third, suffix="c")  # The agent has now seen what came before.
    link.inject(reads := Held(), lambda call: (call.method, call.path) == ("GET", path))
    reads.release()
    busy.release()
    eventually(lambda: reads.answers)
    consistently(lambda: "deletionTimestamp" not in works.applied_work("b")["metadata"], 0.3)
    new_owner.release()
    eventually(lambda: not works.find())


def test_an_heir_that_looks_too_early_still_removes_the_object_in_the_end(works, link):
    with handing_over(works, link):
        works.put(suffix="b")
    eventually(lambda: "deletionTimestamp" in works.live(namespace(works.name))["metadata"])


def test_an_heir_that_is_deleted_meanwhile_passes_the_object_on(works, link):
    with handing_over(works, link, config_map("other", works.name)):
        works.delete("b", wait=False)
    eventually(lambda: not works.find("b"))
    assert works.uid(namespace(works.name))
    assert works.owners(namespace(works.name)) == ["c"]


def test_an_heir_that_is_abandoned_meanwhile_leaves_the_object_without_an_owner(works, link):
    with handing_over(works, link):
        works.hub.patch(works.find("b"), {"metadata": {"annotations": {names.ABANDON: "true"}}})
    eventually(lambda: not works.applied_work("b"))
    assert works.uid(namespace(works.name))
    assert works.owners(namespace(works.name)) == []

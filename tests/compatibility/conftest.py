"""Each test here runs once for every release."""

import pytest

from fleet.api.times import parse_time
from fleet.model.stores import state_of
from tests.compatibility.releases import RELEASES, of_kind


@pytest.fixture(scope="session", params=RELEASES, ids=lambda each: each.version)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def hub_objects(release):
    return release.objects("hub")


@pytest.fixture(scope="module")
def hub(hub_objects, then):
    state = state_of(hub_objects, then)
    for namespace in of_kind(hub_objects, "Namespace"):
        state.scheduler_view.set_namespace(namespace["metadata"]["name"], namespace["metadata"]["labels"])
    return state


@pytest.fixture(scope="module")
def then(release):
    return parse_time(release.json("export.json")["time"])

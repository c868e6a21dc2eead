"""Each test here runs once for every release."""

import pytest

from tests.compatibility.releases import RELEASES


@pytest.fixture(scope="session", params=RELEASES, ids=lambda each: each.version)
def release(request):
    return request.param


@pytest.fixture(scope="session")
def hub_objects(release):
    return release.objects("hub")

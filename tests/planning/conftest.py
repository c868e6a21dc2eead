import pytest

from tests.planning.hubs import Hub


@pytest.fixture
def hub(tmp_path):
    return Hub(tmp_path)

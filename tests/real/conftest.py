"""Tests with the programs that Fleet meets in production. Each module starts a sandbox of its own."""

import pytest

from tests.real.images import Builder


@pytest.fixture(scope="session")
def builder(tmp_path_factory, pytestconfig):
    return Builder(tmp_path_factory.mktemp("images"), pytestconfig.cache.mkdir("debian"))

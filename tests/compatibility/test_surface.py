"""A program written against a release finds all that it used."""

from fleet.api.release import installed_version
from tests.compatibility.releases import RELEASES
from tests.compatibility.surface import surface


def test_this_release_has_its_fixtures():
    assert installed_version() in [each.version for each in RELEASES], "See docs/compatibility.md"


def test_all_that_a_release_offered_is_still_offered(release):
    assert sorted(set(release.text("surface.txt").splitlines()) - surface()) == []

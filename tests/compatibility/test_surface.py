"""A program written against a release finds all that it used."""

from fleet.api.release import installed_version
from tests.compatibility.releases import RELEASES
from tests.compatibility.surface import surface
from tests.manual.pages import ROOT

RETIRED = {"key fleetctl.dev/draining"}
"""Breaks that were made on purpose. The changelog gives the upgrade step for each."""


def test_the_changelog_names_what_was_retired():
    changelog = (ROOT / "CHANGELOG.md").read_text()
    assert [line for line in RETIRED if f"`{line.split()[-1]}`" not in changelog] == []


def test_this_release_has_its_fixtures():
    assert installed_version() in [each.version for each in RELEASES], "See docs/compatibility.md"


def test_all_that_a_release_offered_is_still_offered(release):
    assert sorted(set(release.text("surface.txt").splitlines()) - surface() - RETIRED) == []

"""A program written against a release finds all that it used."""

from fleet.api.release import installed_version
from tests.compatibility.releases import RELEASES
from tests.compatibility.surface import surface
from tests.manual.pages import ROOT

RETIRED = {"key fleetctl.dev/draining", "key fleetctl.dev/token"}
"""Breaks that were made on purpose. The changelog gives the upgrade step for each."""


def test_the_changelog_names_what_was_retired():
    changelog = (ROOT / "CHANGELOG.md").read_text()
    assert [line for line in RETIRED if f"`{line.split()[-1]}`" not in changelog] == []


def test_this_release_has_its_fixtures():
    assert installed_version() in [each.version for each in RELEASES], "See CONTRIBUTING.md"


def test_all_that_a_release_offered_is_still_offered(release):
    offered = surface()
    gone = set(release.text("surface.txt").splitlines()) - offered - RETIRED
    assert sorted(line for line in gone if not any(_requires_less(each, line) for each in offered)) == []


def _requires_less(now, then):
    (field_now, _, required_now), (field, _, required) = (each.partition(" requires ") for each in (now, then))
    return field_now == field and bool(required) and set(required_now.split(",")) < set(required.split(","))

"""A rolling update whose revision 2 has reached every cluster, and was undone."""

import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.api.times import format_time
from fleet.model.editions import latest_edition
from fleet.model.views.binding import Release
from fleet.model.views.provenance import Provenance
from fleet.model.views.rollout import Attempt, Outcome, RolloutRecord
from tests.delivery.stored import Stored, maps
from tests.insight.builders import NOW, WEB

FREEZE = {"type": "Deny", "until": format_time(NOW + 3600)}


def undone(**record):
    fleet = Stored("ab").place("ab")
    good = latest_edition(fleet.fleet, fleet.fleet.placement(WEB))
    fleet.revise(maps(1) + maps(1, 5)).bind("ab", revision=2)
    bad = latest_edition(fleet.fleet, fleet.fleet.placement(WEB))
    given = Provenance(NOW - 20, Release("web-1-snapshot")).to_annotation()
    for cluster in "ab":
        fleet.amend(
            kinds.CLUSTER_SCOPED.binding, Key("", f"web-{cluster}"), "metadata", annotations={names.PROVENANCE: given}
        )
    attempts = Attempt(good, "", Outcome.SUCCEEDED, NOW - 30), Attempt(bad, "", Outcome.UNDONE, NOW - 10)
    fleet.amend(kinds.CLUSTER_SCOPED.placement, WEB, "status", rollout=RolloutRecord(attempts, **record).to_wire())
    return fleet


@pytest.mark.parametrize(
    ("record", "is_frozen", "revision"),
    [({}, True, "web-1-snapshot"), ({}, False, "web-3-snapshot"), ({"retried_at": NOW - 5}, True, None)],
    ids=["the rollback goes on", "unless the newer release may start", "or it was retried"],
)
def test_after_a_newer_commit(record, is_frozen, revision):
    fleet = undone(**record).revise(maps(2) + maps(1, 5))
    if is_frozen:
        fleet.put(kinds.MAINTENANCE_WINDOW.new(Key("", "freeze"), spec=FREEZE))
    assert [each.release.snapshot for each in fleet.decide().granted] == [revision] * 2 * bool(revision)

"""The report of kept objects, and the events that the hub makes of it."""

from fleet.api.members import MAX_KEPT
from fleet.hub.membership.status import newly_kept
from fleet.member.membership.kept import bounded


def status(*numbers):
    entry = {"kind": "Namespace", "placement": "shop", "reason": "HoldsData"}
    return {"kept": bounded([entry | {"name": f"n{each}", "since": f"{each:04}"} for each in numbers])}


def test_only_what_is_new_is_announced():
    assert newly_kept(status(1), status(1, 2)) == [
        "Kept from the placement shop: Namespace n2 (HoldsData). See `fleetctl get kept`"
    ]
    assert newly_kept(status(1, 2), status(1)) == newly_kept(status(1), status()) == []


def test_a_full_report_has_the_newest_and_announces_no_old_object_that_comes_back_into_it():
    full = status(*range(MAX_KEPT + 5))
    assert (full["kept"]["count"], len(full["kept"]["resources"])) == (MAX_KEPT + 5, MAX_KEPT)
    assert newly_kept(full, status(*range(MAX_KEPT))) == []
    assert "n999" in newly_kept(full, status(*range(MAX_KEPT + 5), 999))[0]

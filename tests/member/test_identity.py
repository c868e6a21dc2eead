"""Which cluster may act under a member's name."""

import pytest

from fleet.api import names
from fleet.api.store import Whole
from fleet.member.membership.identity import accepted_uid, as_accepted, as_refused


def internal(named=None, **status):
    metadata = {"name": "m", "annotations": {names.CLUSTER_UID: named} if named else {}}
    return Whole.of({"metadata": metadata, "spec": {"heartbeatPeriodSeconds": 10}, "status": status})


@pytest.mark.parametrize(
    ("subject", "accepted"), [(internal(), ""), (internal(clusterUid="a"), "a"), (internal("b", clusterUid="a"), "b")]
)
def test_the_hubs_choice_comes_before_the_first_report(subject, accepted):
    assert accepted_uid(subject) == accepted


@pytest.mark.parametrize(("reporter", "at", "stands"), [("a", 1030, True), ("a", 1031, False), ("b", 1001, False)])
def test_a_refusal_stands_until_it_is_old_or_that_cluster_is_accepted(reporter, at, stands):
    status = as_accepted(as_refused({}, "b", 1000), internal(), reporter, at)
    assert ("refusedCluster" in status, status["clusterUid"]) == (stands, reporter)

import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.api.times import format_time
from fleet.model.state import FleetState
from fleet.model.stores import Stores

START = 1_800_000_000


def heard(*events):
    """Each is the hub's time and the heartbeat's stamp, in seconds, and optionally a namespace to report in."""
    stores, now = Stores(), [START]
    state = FleetState(stores, lambda: now[0])
    for version, (at, stamp, *namespace) in enumerate(events, start=1):
        now[0] = START + at
        agent = {"type": "MemberAgent", "lastReceivedHeartbeat": None if stamp is None else format_time(START + stamp)}
        kind, key = (
            (kinds.INTERNAL_MEMBER_CLUSTER, Key(*namespace, "a")) if namespace else (kinds.MEMBER_CLUSTER, Key("", "a"))
        )
        spec = {"identity": {}, "heartbeatPeriodSeconds": 10}
        stores.put(
            kind.new(key, metadata={"resourceVersion": str(version)}, spec=spec, status={"agentStatus": [agent]})
        )
    return state.liveness


OWN, OTHERS = names.member_namespace("a"), names.member_namespace("b")
# The heartbeats, and when the cluster was last heard. It is silent 22 s later.
CASES = {
    "the first one seen counts by its stamp": ([(100, 40)], 40),
    "but not by one from the future": ([(100, 900)], 100),
    "later ones count by their arrival, whatever the member's clock": ([(100, 40), (110, 50)], 110),
    "the same stamp is no news": ([(100, 100), (115, 100)], 100),
    "an old stamp after a gap brings nobody back": ([(0, 0), (600, 200)], 200),
    "a fresh one does": ([(0, 0), (600, 600)], 600),
    "the agent's own report counts before it is copied": ([(600, 0), (600, 595, OWN)], 595),
    "a member cannot speak for another": ([(600, 0), (600, 595, OTHERS)], 0),
}


@pytest.mark.parametrize(("events", "last_heard"), CASES.values(), ids=CASES)
def test_a_cluster_is_silent_after_two_missed_heartbeats(events, last_heard):
    liveness = heard(*events)
    assert [liveness.silent(START + last_heard + seconds) for seconds in (21, 23)] == [set(), {"a"}]


def test_a_cluster_that_never_reported_is_silent_and_one_that_does_not_exist_is_not():
    liveness = heard((0, None))
    assert (liveness.is_silent("a", START), liveness.is_silent("b", START)) == (True, False)

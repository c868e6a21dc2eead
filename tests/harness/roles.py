"""What each test may do to the shared sandbox, and so which tests may run side by side."""

import inspect
from enum import IntEnum
from typing import NamedTuple

from fleet.api import kinds

HUB_PROCESS, AGENT = "fleet-hub", "member-1-agent"
_PLACEMENTS = (kinds.CLUSTER_SCOPED.placement.kind, kinds.NAMESPACED.placement.kind)


class Shift(IntEnum):
    """Tests of different shifts never overlap. Within one, a single lead at a time runs beside any number of others."""

    SIMULATED = 1
    REAL = 2
    HUB = 3
    ALONE = 4


_LED = {Shift.SIMULATED: AGENT, Shift.HUB: HUB_PROCESS}
_LEADS = {"alone": Shift.ALONE, "controls_hub": Shift.HUB, "controls_agent": Shift.SIMULATED}


class Role(NamedTuple):
    shift: Shift
    leads: bool = False

    def controls(self, process):
        return self.leads and (self.shift is Shift.ALONE or process == _LED[self.shift])

    def yields(self, process):
        """Whether another test may be stopping and starting this process."""
        return not self.leads and process == _LED.get(self.shift)

    def overstepped_by(self, obj):
        """Why creating this object on the hub disturbs the other tests of the shift, or None."""
        if self.shift is Shift.REAL and obj["kind"] == kinds.MEMBER_CLUSTER.kind:
            return "Other tests' placements could pick its cluster"
        if self.shift is Shift.SIMULATED and obj["kind"] in _PLACEMENTS and _picks_any(obj["spec"].get("policy", {})):
            return "Its placement could pick other tests' clusters"
        return None


ALONE = Role(Shift.ALONE, leads=True)


def role_of(item):
    if (suite := item.path.parent.name) != "e2e":
        return Role(Shift.ALONE, leads=suite == "lifecycle")
    for marker, shift in _LEADS.items():
        if item.get_closest_marker(marker):
            return Role(shift, leads=True)
    if "hub_only" in item.fixturenames:
        return Role(Shift.SIMULATED)
    if "works" in item.fixturenames and "fleet" not in inspect.signature(item.function).parameters:
        return Role(Shift.HUB)
    return Role(Shift.REAL if "hub" in item.fixturenames or "hub_process" in item.fixturenames else Shift.HUB)


def _picks_any(policy):
    return (
        "affinity" not in policy and policy.get("placementType") != "PickFixed" and policy.get("numberOfClusters") != 0
    )

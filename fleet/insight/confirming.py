"""Finds the removals that the brake holds, and answers them."""

from typing import NamedTuple

from fleet.api import names
from fleet.api.errors import FleetError
from fleet.api.kinds import family_of
from fleet.api.meta import Json, Key
from fleet.insight.status import identity_of, stored_ready
from fleet.model.state import FleetState
from fleet.model.views.holds import REMOVAL_HELD, HeldChange
from fleet.model.views.placement import Placement
from fleet.runtime.client import Client

_TOKENS_KEPT = 4


class HeldRemoval(NamedTuple):
    placement: Placement
    holds: list[HeldChange]

    @property
    def token(self) -> str:
        return ",".join(sorted({each.token for each in self.holds}))

    def to_wire(self) -> Json:
        fields = {"deleted": self.placement.meta.terminating, "token": self.token}
        return identity_of(self.placement.meta.key) | fields | {"holds": [each.to_wire() for each in self.holds]}


def held_removal(fleet: FleetState, key: Key) -> HeldRemoval:
    placement = fleet.placement(key)
    if not (removal := removal_of(placement)).holds:
        raise FleetError(f"No removal of {key} is held ({stored_ready(placement).message}).")
    return removal


def held_deletions(fleet: FleetState) -> list[HeldRemoval]:
    deleted = sorted((each for each in fleet.placements.values() if each.meta.terminating), key=lambda x: x.meta.key)
    if not (removals := [removal for removal in map(removal_of, deleted) if removal.holds]):
        raise FleetError("No deleted placement is held; name a placement to confirm any other removal.")
    return removals


async def answer(client: Client, removal: HeldRemoval, *, keep: bool) -> None:
    """The token is for the list that was shown, so it confirms nothing if that has changed meanwhile."""
    meta = removal.placement.meta
    # Other clusters may still be working through a removal that was confirmed earlier.
    tokens = dict.fromkeys([*removal.placement.confirmed_tokens[-_TOKENS_KEPT:], *removal.token.split(",")])
    note = {names.ABANDON: "true"} if keep else {names.CONFIRM_REMOVAL: ",".join(tokens)}
    await client.patch(
        family_of(meta.namespace).placement, meta.key, {"metadata": {"uid": meta.uid, "annotations": note}}
    )


def removal_of(placement: Placement) -> HeldRemoval:
    return HeldRemoval(placement, [each for each in placement.holds if each.reason == REMOVAL_HELD])

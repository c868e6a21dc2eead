"""Asks the hub to empty a cordoned cluster, and follows what it does."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from fleet.api import kinds, names
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key, Meta
from fleet.api.times import format_time
from fleet.delivery.intents import Cause
from fleet.delivery.reading import Circumstances, read_placement
from fleet.delivery.standing import plan_delivery
from fleet.insight import needs
from fleet.insight.departures import BEING_REMOVED, Step, departures, left_behind
from fleet.insight.destinations import destinations
from fleet.insight.loading import Live
from fleet.insight.sources import Source
from fleet.insight.status import identity_of
from fleet.model.state import FleetState
from fleet.model.views.cluster import CORDON
from fleet.runtime import clock
from fleet.runtime.client import Client
from fleet.runtime.errors import RequestFailed, ServerError, Throttled, Unreachable

REMOVED, REMOVING, BLOCKED, STAYS, LEAVES = "Removed", "Removing", "Blocked", "Stays", "WouldLeave"
_STATES = {Step.ASKED: REMOVING, Step.HELD: BLOCKED, Step.GOING: REMOVING, Step.STAYS: STAYS}
_PASSING = (Unreachable, ServerError, Throttled)
_REQUEST_SECONDS = 30
"""The request is renewed for as long as the command runs, so it outlives one that is killed by no more than this."""


def drain_needs(cluster: str) -> Iterator[Source]:
    yield from needs.decisions(needs.EVERYWHERE)
    yield Source(kinds.WORK, names.member_namespace(cluster))
    yield Source(kinds.DISRUPTION_BUDGET)


def forecast_needs(cluster: str, fleet: FleetState) -> Iterator[Source]:
    yield from drain_needs(cluster)
    if any(each.policy.extended for each in fleet.scheduler_view.placements.values()):
        yield from needs.scheduling(fleet)
    for divided in (each.meta.key for each in fleet.placements.values() if each.division):
        yield from needs.delivery(needs.Scope(*divided), fleet)


def forecast(fleet: FleetState, cluster: str, now: float) -> list[Json]:
    """The rows of a drain that has not begun, with what the hub would hold if it were asked now."""
    rows = {}
    for key, step, why in departures(fleet, cluster, now):
        if step is Step.ASKED:
            state = read_placement(fleet, key, now, Circumstances(also_draining=cluster))
            held = [
                x
                for intent, x in plan_delivery(state).held
                if (intent.cause, intent.copy.cluster) == (Cause.DRAIN, cluster)
            ]
            why = next((f"it would wait, as {each.message}" for each in held), "")
        rows[key] = identity_of(key) | {"state": STAYS if step is Step.STAYS else LEAVES, "message": why, "to": []}
    going = left_behind(fleet, cluster, now, ())
    leaving = [key for key, row in rows.items() if row["state"] == LEAVES]
    for key, (clusters, words) in destinations(fleet, cluster, leaving, now).items():
        row: Json = rows[key]
        row |= {"to": clusters, "message": "; ".join(filter(None, (row["message"], words)))}
    return [
        *rows.values(),
        *(identity_of(key) | {"state": LEAVES, "message": why, "to": []} for key, why in going.items()),
    ]


class Drain:
    def __init__(self, client: Client, live: Live, cluster: str, tell: Callable[[Json], None]) -> None:
        """`tell` is given a placement's row whenever that changes."""
        self._client, self._live, self._cluster, self._tell = client, live, cluster, tell
        self._rows: dict[Key, Json] = {}
        self._lost: Exception | None = None

    async def run(self, timeout: float) -> list[Json]:
        """Go on until nothing more can leave. Returns a row for each placement that was on the cluster."""
        deadline = clock.monotonic() + timeout
        try:
            while await self._round() and (left := deadline - clock.monotonic()) > 0:
                await self._live.changed(min(left, 1))
            if self._lost is not None:
                raise self._lost
        finally:
            # Nothing more may leave after the user has been told what is still there.
            with suppress(RequestFailed):
                await self._request(None)
        return [self._rows[key] for key in sorted(self._rows)]

    async def _round(self) -> bool:
        """Returns whether there is anything left to wait for."""
        fleet, now = self._live.fleet, self._live.now
        self._lost = self._live.trouble
        if self._lost is not None:
            return isinstance(self._lost, _PASSING)
        remaining, going = departures(fleet, self._cluster, now), left_behind(fleet, self._cluster, now, self._rows)
        states = dict.fromkeys(self._rows, (REMOVED, ""))
        try:
            going = going or dict.fromkeys(await self._deleted_unseen(), BEING_REMOVED)
            if remaining:
                await self._keep_asking(now)
        except _PASSING as error:
            self._lost = error
            return True
        states |= {key: (REMOVING, why) for key, why in going.items()}
        states |= {key: (_STATES[step], why or "the hub has yet to judge the drain") for key, step, why in remaining}
        for key, (state, message) in states.items():
            if (row := identity_of(key) | {"state": state, "message": message}) != self._rows.get(key):
                self._rows[key] = row
                self._tell(row)
        return bool(going) or any(each.step is not Step.STAYS for each in remaining)

    async def _keep_asking(self, now: float) -> None:
        if (cluster := self._live.fleet.cluster(self._cluster)) is None:
            return
        if CORDON not in cluster.scheduling.taints:
            raise FleetError(
                f"Someone has uncordoned {self._cluster}, so the drain has stopped; run it again to go on."
            )
        if cluster.drain_until - now < _REQUEST_SECONDS / 2:
            await self._request(format_time(now + _REQUEST_SECONDS))

    async def _request(self, until: str | None) -> None:
        patch = {"metadata": {"annotations": {names.DRAIN_UNTIL: until}}}
        await self._client.patch(kinds.MEMBER_CLUSTER, Key("", self._cluster), patch)

    async def _deleted_unseen(self) -> set[Key]:
        """The placements whose Works are being deleted, though the watch has shown only that their bindings went."""
        fleet = self._live.fleet
        staying = {binding.placement for binding in fleet.bindings_on[self._cluster]}
        unbound = {w.meta.key: w for w in fleet.works_on[self._cluster] if w.binding and w.placement not in staying}
        pages = self._client.pages(kinds.WORK, names.member_namespace(self._cluster), metadata_only=True)
        now = [Meta.of(each) async for page in pages for each in page["items"]] if unbound else []
        return {unbound[meta.key].placement for meta in now if meta.terminating and meta.key in unbound}

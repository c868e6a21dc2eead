"""Empties a cordoned cluster, within the disruption budgets."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from fleet.api import kinds, names
from fleet.api.conditions import find, read_conditions
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key, Meta
from fleet.hub.views.binding import Binding
from fleet.insight.cordon import CORDON
from fleet.insight.delivery import identity_of
from fleet.insight.departures import BEING_REMOVED, Departure, Step, departures, left_behind
from fleet.insight.loading import Live
from fleet.insight.needs import EVERYWHERE
from fleet.insight.picture import Picture, Source
from fleet.runtime.client import Client
from fleet.runtime.errors import Conflict, Invalid, NotFound, RequestFailed, ServerError, Throttled, Unreachable

REMOVED, REMOVING, BLOCKED, STAYS, LEAVES = "Removed", "Removing", "Blocked", "Stays", "WouldLeave"
_DRAINING = "fleetctl.dev/draining"
_RETRY_SECONDS = 10.0
_PASSING = (Unreachable, ServerError, Throttled)


def drain_needs(cluster: str) -> Iterator[Source]:
    yield Source(kinds.MEMBER_CLUSTER, name=cluster)
    yield from EVERYWHERE.placements()
    yield from EVERYWHERE.children(lambda family: family.binding)
    yield Source(kinds.WORK, names.member_namespace(cluster))
    yield Source(kinds.DISRUPTION_BUDGET)
    yield Source(kinds.EVICTION, labels=f"{_DRAINING}={names.label_value(cluster)}")


def forecast(picture: Picture, cluster: str, now: float) -> list[Json]:
    """The rows of a drain that has not begun. Budgets are judged only when it runs."""
    rows = []
    for binding, step, why in departures(picture, cluster, now):
        if step is Step.EVICT and picture.cache(kinds.DISRUPTION_BUDGET).get(binding.placement):
            why = "when its disruption budget allows"
        rows.append(identity_of(binding.placement) | {"state": STAYS if step is Step.STAY else LEAVES, "message": why})
    going = left_behind(picture, cluster, now, ())
    return rows + [identity_of(key) | {"state": LEAVES, "message": why} for key, why in going.items()]


@dataclass(slots=True)
class _Attempt:
    eviction: Key
    circumstances: object
    """What the judgement depends on. A refused eviction is tried again when this changes."""
    at: float
    outcome: tuple[str, str] | None = None


class Drain:
    def __init__(self, client: Client, live: Live, cluster: str, tell: Callable[[Json], None]) -> None:
        """`tell` is given a placement's row whenever that changes."""
        self._client, self._live, self._cluster, self._tell = client, live, cluster, tell
        self._attempts: dict[Key, _Attempt] = {}
        self._rows: dict[Key, Json] = {}
        self._lost: Exception | None = None

    async def run(self, timeout: float) -> list[Json]:
        """Go on until nothing more can leave. Returns a row for each placement that was on the cluster."""
        deadline = time.monotonic() + timeout
        try:
            while await self._round() and (left := deadline - time.monotonic()) > 0:
                await self._live.changed(min(left, 1))
            if self._lost is not None:
                raise self._lost
        finally:
            # One that the hub has yet to judge must not take effect after the user has been told otherwise.
            for attempt in self._attempts.values():
                if attempt.outcome is None:
                    with suppress(RequestFailed):
                        await self._client.delete(kinds.EVICTION, attempt.eviction)
        return [self._rows[key] for key in sorted(self._rows)]

    async def _round(self) -> bool:
        """Returns whether there is anything left to wait for."""
        self._lost = self._live.trouble
        if self._lost is not None:
            return isinstance(self._lost, _PASSING)
        remaining = departures(self._live.picture, self._cluster, self._live.now)
        if remaining:
            self._require_cordon()
        going = left_behind(self._live.picture, self._cluster, self._live.now, self._rows)
        if not going:
            try:
                going = dict.fromkeys(await self._deleted_unseen(), BEING_REMOVED)
            except _PASSING as error:
                self._lost = error
                return True
        states = dict.fromkeys(self._rows, (REMOVED, "")) | {key: (REMOVING, why) for key, why in going.items()}
        for departure in remaining:
            try:
                states[departure.binding.placement] = await self._advance(departure)
            except (Unreachable, ServerError, Invalid) as error:
                states[departure.binding.placement] = BLOCKED, str(error)
        for key, (state, message) in states.items():
            if (row := identity_of(key) | {"state": state, "message": message}) != self._rows.get(key):
                self._rows[key] = row
                self._tell(row)
        return bool(going) or any(each.step is not Step.STAY for each in remaining)

    async def _deleted_unseen(self) -> set[Key]:
        """The placements whose Works are being deleted, though the watch has shown only that their bindings went."""
        picture = self._live.picture
        staying = {binding.placement for binding in picture.bindings_on[self._cluster]}
        unbound = {w.meta.key: w for w in picture.works_on[self._cluster] if w.binding and w.placement not in staying}
        pages = self._client.pages(kinds.WORK, names.member_namespace(self._cluster), metadata_only=True)
        now = [Meta.of(each) async for page in pages for each in page["items"]] if unbound else []
        return {unbound[meta.key].placement for meta in now if meta.terminating and meta.key in unbound}

    def _require_cordon(self) -> None:
        cluster = self._live.picture.cluster(self._cluster)
        if cluster is not None and CORDON not in cluster.scheduling.taints:
            raise FleetError(
                f"Someone has uncordoned {self._cluster}, so the drain has stopped; run it again to go on."
            )

    async def _advance(self, departure: Departure) -> tuple[str, str]:
        binding, step, why = departure
        if step is Step.EVICT:
            return await self._evict(binding)
        if step is Step.DELETE:
            meta = binding.meta
            with suppress(Conflict, NotFound):  # It has changed, and the next round judges it afresh.
                kind = kinds.family_of(meta.namespace).binding
                await self._client.delete(kind, meta.key, uid=meta.uid, resource_version=meta.resource_version)
            return REMOVING, BEING_REMOVED
        return STAYS if step is Step.STAY else REMOVING, why

    async def _evict(self, binding: Binding) -> tuple[str, str]:
        key, picture = binding.placement, self._live.picture
        circumstances, attempt = _circumstances(picture, key), self._attempts.get(key)
        if attempt is not None:
            attempt.outcome = attempt.outcome or _outcome(picture, attempt.eviction)
            overdue = time.monotonic() - attempt.at > _RETRY_SECONDS
            if not overdue and (attempt.outcome is None or attempt.circumstances == circumstances):
                return attempt.outcome or self._waiting(key)
            if attempt.outcome is None or attempt.outcome[0] == BLOCKED:
                with suppress(NotFound):
                    await self._client.delete(kinds.EVICTION, attempt.eviction)
        eviction = Key("", f"drain-eviction-{key.name}-{self._cluster}-{secrets.token_hex(4)}")
        self._attempts[key] = _Attempt(eviction, circumstances, time.monotonic())
        metadata = {"labels": {_DRAINING: names.label_value(self._cluster)}}
        spec = {"placementName": key.name, "clusterName": self._cluster}
        await self._client.create(kinds.EVICTION, kinds.EVICTION.new(eviction, metadata=metadata, spec=spec))
        return self._waiting(key)

    def _waiting(self, key: Key) -> tuple[str, str]:
        """A refusal stands until the next eviction has been judged."""
        row = self._rows.get(key)
        if row and row["state"] == BLOCKED:
            return BLOCKED, row["message"]
        return REMOVING, "the hub has yet to judge its eviction"


def _circumstances(picture: Picture, key: Key) -> object:
    budget = picture.cache(kinds.DISRUPTION_BUDGET).get(key)
    bindings = {(each.meta.uid, each.meta.generation, each.is_available) for each in picture.bindings_of[key]}
    return bindings, budget and budget.meta.resource_version


def _outcome(picture: Picture, key: Key) -> tuple[str, str] | None:
    eviction = picture.cache(kinds.EVICTION).get(key)
    conditions = read_conditions(eviction.status) if eviction else ()
    valid, executed = find(conditions, "Valid"), find(conditions, "Executed")
    if executed is not None and executed.is_true:
        return REMOVING, BEING_REMOVED
    refusal = executed or (valid if valid and valid.is_false else None)
    return (BLOCKED, refusal.message) if refusal else None

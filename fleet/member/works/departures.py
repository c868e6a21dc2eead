"""Works that are going away: deleted with their objects, or abandoned or deleted by accident without them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from fleet.api import names
from fleet.api.errors import FleetError
from fleet.api.keeping import Reason
from fleet.api.meta import Key
from fleet.member.objects.manifest import Identity
from fleet.member.works.claims import Claims
from fleet.member.works.disposer import Disposal, Disposer
from fleet.member.works.history import spared_at_deletion
from fleet.member.works.ledger import Ledger, retiring_from
from fleet.member.works.orphans import Orphans
from fleet.member.works.views import AppliedWork, Work
from fleet.runtime import clock
from fleet.runtime.informer import Informer

_SIBLING_WAIT = 3.0


@dataclass(slots=True)
class _Departure:
    placement: Key | None
    binding: str | None
    abandoned: bool
    work: Work | None = None
    """As it was last seen."""
    moving: set[Identity] = field(default_factory=set)
    """What a sibling listed when it was deleted by accident. The hub still wants these objects."""
    disposed: bool = False
    """Whether the objects were dealt with while there was an AppliedWork."""
    seen_at: float = field(default_factory=clock.monotonic)


class Departures:
    """Remembers how each Work left, because it may vanish before its turn comes."""

    def __init__(
        self,
        works: Informer[Work],
        claims: Claims,
        ledger: Ledger,
        disposer: Disposer,
        orphans: Orphans,
        still_joined: Callable[[], Awaitable[bool]],
    ) -> None:
        self._works, self._claims, self._ledger, self._disposer = works, claims, ledger, disposer
        self._orphans, self._still_joined = orphans, still_joined
        self._pending: dict[str, _Departure] = {}

    def notice(self, work: Work) -> None:
        """An abandonment stands, whatever becomes of a later Work of the same name."""
        known = self._pending.get(work.name)
        if known and known.abandoned:
            return
        if work.is_abandoned:
            self._pending[work.name] = _Departure(work.placement, work.binding, abandoned=True)
            # A sibling that was deleted earlier may still hold objects that were moving to this Work.
            for name in self.waiting_for(work.placement) if work.placement else ():
                if self._pending[name].binding == work.binding:
                    self._pending[name] = replace(self._pending[name], abandoned=True)
        elif work.is_deleted:
            self._pending.setdefault(work.name, _Departure(work.placement, work.binding, abandoned=False)).work = work
        elif known and (work.is_live or work.is_deleted_by_accident):
            del self._pending[work.name]
        if work.placement and work.meta.terminating:
            for sibling in self._claims.of_placement[work.placement]:
                for name in self.waiting_for(work.placement) if sibling.is_deleted_by_accident else ():
                    self._pending[name].moving |= sibling.listed

    async def let_go_of_accident(self, work: Work) -> None:
        """Its AppliedWork and objects stay as they are, for the Work that the hub makes in its place."""
        for sibling in self._claims.of_placement[work.placement] if work.placement else ():
            self.notice(sibling)
        for name in self.waiting_for(work.placement) if work.placement else ():
            # Once this Work is gone, only the record can tell a new agent that these objects are wanted.
            await self._record_spared(name, self._pending.get(name))
        await self._orphans.remember(work)
        await self._remove_finalizer(work.name)

    async def _record_spared(self, name: str, departure: _Departure | None) -> None:
        async with self._ledger.lock(name):
            if departure and departure.work and (applied := self._ledger.get(name)):
                await self._ledger.record(departure.work, add=(), spare=self._spared(applied, departure))

    def _spared(self, applied: AppliedWork, departure: _Departure) -> dict[Identity, Reason]:
        siblings = self._claims.of_placement[departure.placement] if departure.placement else ()
        moving = dict.fromkeys(departure.moving & applied.may_own(), Reason.HISTORY_BROKEN)
        return spared_at_deletion(applied, departure.work, siblings) | moving

    async def release_for_collector(self, applied: AppliedWork) -> None:
        """Someone has deleted the AppliedWork, and the garbage collector may not know all that it owns."""
        await self._release_all(applied)
        await self._ledger.remove_finalizer(applied.meta.name, names.UNSEEN_FINALIZER)

    def notice_applied(self, name: str, *, created: bool) -> None:
        """A departure concerns one AppliedWork. On a standby, this is how we learn that the leader has seen to it."""
        work = self._claims.work(name)
        if not created or (work and work.is_live):
            self._pending.pop(name, None)

    def waiting_for(self, placement: Key) -> list[str]:
        return [name for name, departure in self._pending.items() if departure.placement == placement]

    def forget_deletions(self) -> None:
        self._pending = {name: departure for name, departure in self._pending.items() if departure.abandoned}

    async def call_off(self) -> None:
        """The cluster is leaving, and all that runs here stays."""
        self.forget_deletions()
        for applied in self._ledger.all():
            await self._ledger.set_retiring(applied, None)

    def concerns(self, name: str) -> bool:
        work, applied = self._claims.work(name), self._ledger.get(name)
        if work:
            self.notice(work)
        elif applied and (placement := retiring_from(applied)):
            # Only an abandonment removes the siblings that it waited for without the agent.
            abandoned = all(each.binding != applied.binding for each in self._claims.of_placement[placement])
            self._pending.setdefault(name, _Departure(placement, applied.binding, abandoned))
        return name in self._pending

    async def finish(self, name: str, is_joined: Callable[[], bool]) -> float | None:
        """Take the next step. Returns when to look again, if no event will say."""
        departure, applied = self._pending[name], self._ledger.get(name)
        if applied is not None:
            if departure.abandoned or applied.spares_objects(departure.binding):
                departure.disposed = True
                await self._abandon(applied)
            elif not self._claims.is_settled(departure.placement):
                return await self._wait_for_siblings(applied, departure)
            elif applied.meta.terminating or await self._still_joined():
                await self._delete(applied, departure, is_joined)
            else:
                return 1.0
        async with self._ledger.lock(name):  # A hand-over may be creating the AppliedWork just now.
            is_done = self._ledger.get(name) is None
        if is_done:
            if not departure.disposed and (work := departure.work):
                await self._orphans.mark(work, work.listed | work.reported())
            await self._remove_finalizer(name)
            self._pending.pop(name, None)
            self._ledger.received.pop(name, None)
        return None

    async def _wait_for_siblings(self, applied: AppliedWork, departure: _Departure) -> float | None:
        if (left := departure.seen_at + _SIBLING_WAIT - clock.monotonic()) > 0:
            return left
        # The missing sibling may be this very Work, which the hub cannot make again while we hold its name.
        await self._record_spared(applied.meta.name, departure)
        await self._ledger.set_retiring(self._ledger.get(applied.meta.name) or applied, departure.placement)
        await self._remove_finalizer(applied.meta.name)
        return None

    async def _delete(self, applied: AppliedWork, departure: _Departure, is_joined: Callable[[], bool]) -> None:
        name = applied.meta.name

        def may_go_on() -> bool:
            return is_joined() and self._pending.get(name) is departure and self._claims.is_settled(departure.placement)

        # The garbage collector could do the deleting, but it is slow and knows nothing of other Works.
        disposal = Disposal(applied, departure.placement, may_go_on, spared=self._spared(applied, departure))
        await self._dispose_all(disposal)
        if departure.work:
            await self._orphans.mark(departure.work, disposal.unowned)
        departure.disposed = not disposal.postponed
        async with self._ledger.lock(name):
            # The collector deletes all that the AppliedWork still owns, so each object must have been dealt with.
            if may_go_on() and not disposal.postponed and not self._ledger.received.get(name):
                await self._ledger.delete(applied, "Foreground")
        if disposal.errors:
            raise FleetError(disposal.failure())

    async def _release_all(self, applied: AppliedWork) -> None:
        disposal = Disposal(applied, None, lambda: True, deletes=False)
        await self._dispose_all(disposal)
        if disposal.errors:
            raise FleetError(disposal.failure())

    async def _abandon(self, applied: AppliedWork) -> None:
        """Leave no owner behind: a later placement of the same name would take the objects for its own left-overs."""
        await self._release_all(applied)
        async with self._ledger.lock(applied.meta.name):
            # The garbage collector would delete an object that was given this owner too late to be orphaned.
            if not self._ledger.received.get(applied.meta.name):
                await self._ledger.delete(applied, "Orphan")

    async def _dispose_all(self, disposal: Disposal) -> None:
        name = disposal.applied.meta.name
        work = self._claims.work(name)
        known = disposal.applied.may_own() | self._ledger.received.pop(name, set())
        identities = known | work.listed | work.reported() if work else known
        await self._disposer.dispose(disposal, identities, last=disposal.deletes)

    async def _remove_finalizer(self, name: str) -> None:
        if (work := self._claims.work(name)) and work.meta.terminating:
            await self._works.remove_finalizers(work, names.WORK_FINALIZER)

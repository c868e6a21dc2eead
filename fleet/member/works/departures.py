"""Works that are going away: deleted with their objects, or abandoned without them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from fleet.api import names
from fleet.api.errors import FleetError
from fleet.api.meta import Key
from fleet.member.objects.manifest import CRD_KIND, NAMESPACE_KIND, Identity
from fleet.member.works.claims import Claims
from fleet.member.works.disposer import Disposal, Disposer
from fleet.member.works.ledger import Ledger, retiring_from
from fleet.member.works.views import AppliedWork, Work
from fleet.runtime import clock
from fleet.runtime.informer import Informer

_SIBLING_WAIT = 3.0


@dataclass(slots=True)
class _Departure:
    placement: Key | None
    binding: str | None
    abandoned: bool
    seen_at: float = field(default_factory=clock.monotonic)


class Departures:
    """Remembers how each Work left, because it may vanish before its turn comes."""

    def __init__(
        self,
        works: Informer[Work],
        claims: Claims,
        ledger: Ledger,
        disposer: Disposer,
        still_joined: Callable[[], Awaitable[bool]],
    ) -> None:
        self._works, self._claims, self._ledger, self._disposer = works, claims, ledger, disposer
        self._still_joined = still_joined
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
        elif work.is_deleted and known is None:
            self._pending[work.name] = _Departure(work.placement, work.binding, abandoned=False)
        elif work.is_live and known:
            del self._pending[work.name]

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
            await self._remove_finalizer(name)
            self._pending.pop(name, None)
            self._ledger.received.pop(name, None)
        return None

    async def _wait_for_siblings(self, applied: AppliedWork, departure: _Departure) -> float | None:
        if (left := departure.seen_at + _SIBLING_WAIT - clock.monotonic()) > 0:
            return left
        # The missing sibling may be this very Work, which the hub cannot make again while we hold its name.
        await self._ledger.set_retiring(applied, departure.placement)
        await self._remove_finalizer(applied.meta.name)
        return None

    async def _delete(self, applied: AppliedWork, departure: _Departure, is_joined: Callable[[], bool]) -> None:
        name = applied.meta.name

        def may_go_on() -> bool:
            return is_joined() and self._pending.get(name) is departure and self._claims.is_settled(departure.placement)

        # The garbage collector could do the deleting, but it is slow and knows nothing of other Works.
        disposal = Disposal(applied, departure.placement, may_go_on)
        await self._dispose_all(disposal)
        async with self._ledger.lock(name):
            wanted = any(self._may_be_wanted(each, departure.placement) for each in disposal.errors)
            if (
                may_go_on()
                and not wanted
                and disposal.kept <= disposal.errors.keys()
                and not self._ledger.received.get(name)
            ):
                await self._ledger.delete(applied, "Foreground")
        if disposal.errors:
            raise FleetError(disposal.failure())

    def _may_be_wanted(self, identity: Identity, placement: Key | None) -> bool:
        # What a Namespace or a CRD would take with it is judged only once it can be read.
        return (
            identity.group_kind in (NAMESPACE_KIND, CRD_KIND)
            or self._claims.next_owner(identity, placement) is not None
        )

    async def _abandon(self, applied: AppliedWork) -> None:
        """Leave no owner behind: a later placement of the same name would take the objects for its own left-overs."""
        disposal = Disposal(applied, None, lambda: True, deletes=False)
        await self._dispose_all(disposal)
        if disposal.errors:
            raise FleetError(disposal.failure())
        async with self._ledger.lock(applied.meta.name):
            # The garbage collector would delete an object that was given this owner too late to be orphaned.
            if not self._ledger.received.get(applied.meta.name):
                await self._ledger.delete(applied, "Orphan")

    async def _dispose_all(self, disposal: Disposal) -> None:
        name = disposal.applied.meta.name
        work = self._claims.work(name)
        known = disposal.applied.may_own() | self._ledger.received.pop(name, set())
        await self._disposer.dispose(disposal, known | work.listed | work.reported() if work else known)

    async def _remove_finalizer(self, name: str) -> None:
        if (work := self._claims.work(name)) and work.meta.terminating:
            await self._works.remove_finalizers(work, names.WORK_FINALIZER)

"""Decides when each Work is looked at, and takes it from left-overs through applying to its status."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from fleet.api import names
from fleet.api.conditions import read_conditions
from fleet.api.kinds import APPLIED_WORK, WORK
from fleet.api.meta import Resource
from fleet.api.store import Bare, Whole
from fleet.member.objects.manifest import Identity
from fleet.member.works.claims import Claims
from fleet.member.works.departures import Departures
from fleet.member.works.discovery import Kinds
from fleet.member.works.disposer import Disposal, Disposer
from fleet.member.works.finished_jobs import FinishedJobs
from fleet.member.works.history import spared_objects
from fleet.member.works.influences import Autoscaler, Influences
from fleet.member.works.ledger import Ledger
from fleet.member.works.orphans import Orphans
from fleet.member.works.outcome import Outcome
from fleet.member.works.pass_memory import PassMemory
from fleet.member.works.passes import Pass, Superseded
from fleet.member.works.protection import Protection
from fleet.member.works.reporter import Reporter
from fleet.member.works.schemas import Schemas
from fleet.member.works.turn import Member
from fleet.member.works.views import AppliedWork, Work
from fleet.member.works.watches import Watches
from fleet.member.works.waves import Waves
from fleet.runtime import clock
from fleet.runtime.controller import for_each
from fleet.runtime.events import Events
from fleet.runtime.informer import Informer
from fleet.runtime.queue import WorkQueue


class WorkController:
    def __init__(
        self,
        works: Informer[Work],
        applied_works: Informer[AppliedWork],
        crds: Informer[Bare],
        autoscalers: Informer[Autoscaler],
        clusters: Informer[Whole],
        events: Events,
        *,
        namespace: str,
        max_retry_delay: float,
        still_joined: Callable[[], Awaitable[bool]],
        on_usage_change: Callable[[bool], None],
        on_keep: Callable[[Resource], None],
    ) -> None:
        """`on_usage_change` is called with True when a workload becomes available, and with False when one may go."""
        self.queue: WorkQueue[str] = WorkQueue("work")
        self._works, self._events = works, events
        self._max_retry_delay, self._on_usage_change = max_retry_delay, on_usage_change
        self._claims = Claims(works, namespace)
        self._protection = Protection(crds)
        self._ledger = Ledger(applied_works, self._protection)
        client = applied_works.client
        self.watches = Watches(client, self._object_changed, self._is_placed)
        jobs = FinishedJobs(self._ledger, self._claims)
        self._member = Member(client, Kinds(client), Schemas(client), self.watches, self._claims, self._ledger, jobs)
        self._influences = Influences(autoscalers, clusters, self._claims, self._nudge)
        self._waves = Waves(self._claims, self.queue.add)
        self._disposer = Disposer(self._member, self.queue.add, on_keep)
        self._orphans = Orphans(self._member, on_keep)
        self._departures = Departures(works, self._claims, self._ledger, self._disposer, self._orphans, still_joined)
        self._reporter = Reporter(works, self._ledger, self._is_current, lambda: on_usage_change(True))
        self._progress: dict[str, PassMemory] = {}
        self._reconsider: set[str] = set()
        self._joined = False
        self._active: set[asyncio.Event] = set()
        works.on_change(self._work_changed)
        applied_works.on_change(self._applied_work_changed)
        crds.on_change(self._crd_changed)

    async def join(self) -> None:
        if not self._joined:
            # The Works of an earlier membership were deleted with its namespace, which says nothing of their objects.
            if any(work.meta.terminating for work in self._works.values()):
                await self._works.catch_up()
            self._departures.forget_deletions()
            self._joined = True
            for work in self._works.values():
                self.queue.add(work.name)
            for applied in self._ledger.all():
                self._protection.resume(applied.meta, clock.now())
                self.queue.add(applied.meta.name)

    async def pause(self) -> None:
        """Stop serving Works, and leave everything on the member as it is."""
        self._joined = False
        for done in list(self._active):
            await done.wait()
        await self._departures.call_off()

    async def leave(self) -> None:
        await self.pause()
        await for_each(self._works.values(), lambda work: self._works.remove_finalizers(work, names.WORK_FINALIZER))

    def namespace_appeared(self, name: str) -> None:
        self._nudge(self._claims.in_namespace[name])

    def _crd_changed(self, old: Bare | None, new: Bare | None) -> None:
        self._member.kinds.invalidate()
        if either := new or old:
            name = either.meta.name
            is_ours = name == str(APPLIED_WORK)
            self._nudge(self._works.values() if is_ours else self._claims.of_group[name.partition(".")[2]])

    def _nudge(self, works: Iterable[Work]) -> None:
        """Something changed that their failures may depend on."""
        for work in works:
            if self._joined:
                self._reconsider.add(work.name)
                self.queue.add(work.name)

    def _work_changed(self, old: Work | None, new: Work | None) -> None:
        if new is not None:
            self._departures.notice(new)
        versions = [each for each in (old, new) if each is not None]
        if not self._joined:
            return
        self.queue.add(versions[0].name)
        if old and new and _stance(old) == _stance(new):
            return
        for work in versions:
            rivals = {each.name: each for identity in work.listed for each in self._claims.listing[identity]}
            self._nudge(rivals.values())
            for holder in self._claims.inside(work):
                self.queue.add(holder.name)
            if work.placement:
                self._nudge(self._claims.of_placement[work.placement])
                for name in self._departures.waiting_for(work.placement):
                    self.queue.add(name)

    def _applied_work_changed(self, old: AppliedWork | None, new: AppliedWork | None) -> None:
        if either := new or old:
            if not (old and new):
                self._departures.notice_applied(either.meta.name, created=old is None)
            if self._joined:
                self.queue.add(either.meta.name)

    def _object_changed(self, identity: Identity) -> None:
        for work in self._claims.listing[identity]:
            self.queue.add(work.name)

    def _is_placed(self, resource: Resource) -> bool:
        kind = resource.group, resource.kind
        manifests = (each for work in self._claims.of_kind[kind] for each in work.manifests)
        return any(each.version == resource.version and each.identity.group_kind == kind for each in manifests)

    async def reconcile(self, name: str) -> float | None:
        if not self._joined:
            return None
        self._active.add(done := asyncio.Event())
        try:
            return await self._reconcile(name)
        except Superseded:
            return 0 if self._joined else None
        finally:
            self._active.remove(done)
            done.set()

    async def _reconcile(self, name: str) -> float | None:
        held = self._ledger.get(name)
        if held and held.meta.terminating and names.UNSEEN_FINALIZER in held.meta.finalizers:
            await self._departures.release_for_collector(held)
        await self._orphans.mark_unrecorded(name)
        work = self._claims.work(name)
        if departing := self._departures.concerns(name):
            self._on_usage_change(False)
        if departing or work is None or not work.is_live:
            self._progress.pop(name, None)
            self._reconsider.discard(name)
            self._waves.forget(name)
            self._protection.forget(name)
            if work and work.is_deleted_by_accident and not departing:
                await self._departures.let_go_of_accident(work)
            return await self._departures.finish(name, lambda: self._joined) if departing else None
        work = await self._works.add_finalizers(work, names.WORK_FINALIZER)
        applied, removals_failed = await self._prepare(work)
        if applied.meta.terminating:
            if work.is_from_fleet and work.reported_as_applied() and not applied.spares_objects(work.binding):
                return None  # Deleted by hand. The status tells the next AppliedWork which objects to take back.
            waiting = Outcome("ManifestApplyFailed", f"The AppliedWork {name} is being deleted on the member.")
            return await self._reporter.report(work, PassMemory(None), [waiting] * len(work.manifests))
        self._orphans.forget(name)
        await self._member.jobs.forget_dropped(work)
        delays = [await self._apply(work, applied, removals_failed)]
        if names.UNSEEN_FINALIZER in (self._ledger.get(name) or applied).meta.finalizers:
            delays.append(self._protection.seconds_unseen(work, clock.now()))
        return min((each for each in delays if each is not None), default=None)

    def _is_current(self, work: Work) -> bool:
        now = self._claims.work(work.name)
        is_same = (
            now is not None and now.is_live and (now.spec_version, now.lineage) == (work.spec_version, work.lineage)
        )
        return self._joined and is_same

    async def _prepare(self, work: Work) -> tuple[AppliedWork, bool]:
        """Remove the left-overs, then record what the AppliedWork may own from now on."""
        applied, received = self._ledger.get(work.name), self._ledger.received.pop(work.name, set())
        left_over: set[Identity] = set()
        disposal = None
        if applied is not None:
            if applied.meta.terminating:
                return applied, False
            left_over = {each for each in applied.may_own() | work.reported() | received if each.name}
            deletes = not applied.spares_objects(work.binding)
            # A Work that only compares does not inherit what an abandoned one left.
            if deletes or not work.is_read_only:
                left_over -= work.listed
            spared = spared_objects(applied, work) if left_over else {}
            disposal = Disposal(applied, work.placement, lambda: self._may_let_go(work, deletes), deletes, spared)
            if left_over and disposal.may_go_on():
                await self._disposer.dispose(disposal, left_over)
                await self._orphans.mark(work, disposal.unowned if deletes else ())
            else:
                disposal.postponed = left_over
            if disposal.errors:
                self._events.warning(WORK, work.meta, "LeftOverNotRemoved", disposal.failure())
            if disposal.deleted:
                self._on_usage_change(False)
        else:
            await self._orphans.mark(work, work.reported() - work.listed)
        postponed = disposal.postponed if disposal else set()
        async with self._ledger.lock(work.name):
            applied = await self._ledger.record(work, add=work.listed | postponed, drop=left_over)
            if not postponed:
                applied = await self._ledger.set_binding(applied, work)
            return await self._ledger.set_retiring(applied, None), bool(disposal and disposal.errors)

    def _may_let_go(self, work: Work, deletes: bool) -> bool:
        if deletes and work.strategy.reports_diff:
            return False
        return (
            self._is_current(work)
            and self._claims.is_settled(work.placement)
            and self._waves.has_main_wave_started(work)
        )

    async def _apply(self, work: Work, applied: AppliedWork, removals_failed: bool) -> float | None:
        progress = self._progress_of(work, applied)
        nudged = work.name in self._reconsider
        self._reconsider.discard(work.name)
        if nudged:
            progress.failing_since, progress.retry_at = None, 0.0
        retry_due = progress.retry_at <= clock.monotonic()
        reported = {each.generation for each in read_conditions(work.read_status())}
        work_pass = Pass(
            self._member,
            work,
            applied.owner,
            progress.memos,
            self._influences,
            self._waves,
            make_way=partial(self._disposer.make_way, work, applied),
            is_current=lambda: self._is_current(work) and self._ledger.can_own(applied),
            is_stale=lambda outcome: (outcome.retry and retry_due) or (outcome.contested and nudged),
            unreported=work.meta.generation not in reported,
            reclaims=progress.reclaims,
        )
        try:
            outcomes = await work_pass.run()
            await self._account_for_losses(work, applied, progress, outcomes)
        except Exception:
            self._reconsider.add(work.name)
            raise
        now = clock.monotonic()
        delays = list(work_pass.delays)
        if removals_failed or any(each.retry for each in outcomes):
            progress.schedule_retry(now, self._max_retry_delay)
            delays.append(progress.retry_at - now)
        else:
            progress.failing_since = None
        if (again := await self._reporter.report(work, progress, outcomes)) is not None:
            delays.append(again)
        return min(delays, default=None)

    async def _account_for_losses(
        self, work: Work, applied: AppliedWork, progress: PassMemory, outcomes: list[Outcome]
    ) -> None:
        """The cause may be a deletion of the AppliedWork that we have not seen. Then the status must stay as it is."""
        failed = {each.identity for each, outcome in zip(work.manifests, outcomes, strict=True) if not outcome.applied}
        progress.reclaims &= failed
        if failed and failed & work.reported_as_applied() and not await self._ledger.confirm_owner(applied.owner):
            raise Superseded

    def _progress_of(self, work: Work, applied: AppliedWork) -> PassMemory:
        context = work.strategy, work.mirrors_status, applied.meta.uid
        progress = self._progress.get(work.name)
        if progress is None or progress.context != context:
            progress = self._progress[work.name] = PassMemory(context)
            if work.is_from_fleet and not applied.applied_resources():
                progress.reclaims = work.reported_as_applied()
        if progress.generation != work.meta.generation:
            progress.generation, progress.patient_since = work.meta.generation, None
            self._reconsider.add(work.name)
        return progress


def _stance(work: Work) -> object:
    """All of a Work that matters to other Works."""
    return work.spec_version, work.is_live, work.is_deleted, work.placement, work.work_set, work.lineage

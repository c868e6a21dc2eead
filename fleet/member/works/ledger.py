"""AppliedWorks, and the record in each of the objects that it may own."""

import asyncio
from collections.abc import Collection, Mapping
from weakref import WeakValueDictionary

from fleet.api.keeping import Reason
from fleet.api.kinds import APPLIED_WORK
from fleet.api.meta import Json, Key, without_empty
from fleet.member.objects.manifest import Identity
from fleet.member.works.history import spared_objects
from fleet.member.works.protection import PROTECTING, Protection, with_protection
from fleet.member.works.views import BINDING, HISTORY, RECORD, RETIRING, AppliedWork, Work, encode_record
from fleet.runtime import clock
from fleet.runtime.informer import Informer


class Ledger:
    """A Work's own pass writes its AppliedWork, and so does any Work that hands it an object. They hold `lock`."""

    def __init__(self, applied_works: Informer[AppliedWork], protection: Protection) -> None:
        self._applied_works, self._protection = applied_works, protection
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.received: dict[str, set[Identity]] = {}
        """What each Work has been handed since it last began to release objects."""

    def lock(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())

    def get(self, name: str) -> AppliedWork | None:
        return self._applied_works.get(Key("", name))

    def can_own(self, applied: AppliedWork) -> bool:
        """An object that is given an owner which is going, or gone, is garbage."""
        now = self.get(applied.meta.name)
        return now is not None and now.meta.uid == applied.meta.uid and not now.meta.terminating

    async def confirm_owner(self, owner: Json) -> bool:
        """Like `can_own`, but asks the API server."""
        now = await self._applied_works.refresh(Key("", owner["name"]))
        return now is not None and now.meta.uid == owner["uid"] and not now.meta.terminating

    async def prepare_to_own(self, work: Work, owner: Json) -> bool:
        """Call it before an object is given this owner, which then outlasts the write. False if it is going."""
        async with self.lock(work.name):
            applied = self.get(work.name)
            if applied is None or applied.meta.uid != owner["uid"] or applied.meta.terminating:
                return False
            self._protection.expect_objects(work, clock.now())
            await self._applied_works.add_finalizers(applied, *self._protection.finalizers(work, clock.now()))
            return True

    def all(self) -> list[AppliedWork]:
        return list(self._applied_works.values())

    async def record(
        self,
        work: Work,
        *,
        add: Collection[Identity],
        drop: Collection[Identity] = (),
        spare: Mapping[Identity, Reason] | None = None,
        receives: bool = False,
    ) -> AppliedWork:
        """Make sure that the AppliedWork exists, is protected and lists these objects."""
        applied = self.get(work.name)
        spared = {**spared_objects(applied, work), **(spare or {})}
        if applied is None or receives or not applied.recorded().issuperset(add):
            self._protection.expect_objects(work, clock.now())  # The finalizer rides along, which saves a write.
        finalizers = self._protection.finalizers(work, clock.now())
        history = work.history and str(work.history)
        if applied is None:
            spec = {"workName": work.name, "workNamespace": work.meta.namespace}
            record = {RECORD: encode_record({*work.listed, *add}, spared), BINDING: work.binding, HISTORY: history}
            metadata = without_empty({"annotations": without_empty(record), "finalizers": list(finalizers)})
            return await self._applied_works.create(APPLIED_WORK.new(Key("", work.name), metadata=metadata, spec=spec))
        recorded = applied.recorded()
        wanted = recorded.union(spared).difference(drop).union(add, self.received.get(work.name, ()))
        spared = {each: reason for each, reason in spared.items() if each in wanted}
        # One write for both: once the history is up to date, only the record says what was carried over a break.
        annotations: Json = {HISTORY: history} if applied.meta.annotations.get(HISTORY) != history else {}
        if wanted != recorded or spared != applied.spared():
            annotations[RECORD] = encode_record(wanted, spared)
        changes: Json = {"annotations": annotations} if annotations else {}
        protected = with_protection(applied.meta, finalizers)
        if protected != list(applied.meta.finalizers) and not applied.meta.terminating:
            changes["finalizers"] = protected
        return await self._applied_works.patch(applied, {"metadata": changes}) if changes else applied

    async def set_retiring(self, applied: AppliedWork, placement: Key | None) -> AppliedWork:
        return await self.annotate(applied, RETIRING, placement and "/".join(placement))

    async def set_binding(self, applied: AppliedWork, work: Work) -> AppliedWork:
        return await self.annotate(applied, BINDING, work.binding)

    async def annotate(self, applied: AppliedWork, key: str, value: str | None) -> AppliedWork:
        if applied.meta.annotations.get(key) == value:
            return applied
        return await self._applied_works.patch(applied, {"metadata": {"annotations": {key: value}}})

    async def report(self, name: str, resources: list[Json]) -> None:
        async with self.lock(name):
            if (applied := self.get(name)) and applied.applied_resources() != resources:
                await self._applied_works.write_status(applied, {"appliedResources": resources} if resources else {})

    async def delete(self, applied: AppliedWork, propagation: str) -> None:
        now = self.get(applied.meta.name)
        if now is not None and now.meta.uid == applied.meta.uid and not now.meta.terminating:
            await self._applied_works.remove_finalizers(now, *PROTECTING)
            await self._applied_works.delete(applied, propagation=propagation, any_version=True)

    async def remove_finalizer(self, name: str, finalizer: str) -> None:
        if applied := self.get(name):
            await self._applied_works.remove_finalizers(applied, finalizer)


def retiring_from(applied: AppliedWork) -> Key | None:
    namespace, slash, name = applied.meta.annotations.get(RETIRING, "").partition("/")
    return Key(namespace, name) if slash else None

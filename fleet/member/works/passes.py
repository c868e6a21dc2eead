"""One pass over a Work's manifests, wave by wave, skipping those whose outcome still stands."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import structlog

from fleet.api.catalog import Catalog
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Resource
from fleet.member.objects.manifest import Identity, Manifest
from fleet.member.works.applier import Applier
from fleet.member.works.influences import Influences
from fleet.member.works.outcome import Outcome
from fleet.member.works.tenancy import ensure_namespace
from fleet.member.works.turn import PREREQUISITE_PATIENCE, MakeWay, Member, Memo, Turn, waiting
from fleet.member.works.views import Work
from fleet.member.works.waves import Hindrance, Waves
from fleet.runtime import clock
from fleet.runtime.controller import for_each

log = structlog.get_logger()

_AT_ONCE = 8
_POLL_SECONDS = 5.0


class Superseded(Exception):
    """The Work changed, its AppliedWork was deleted, or the cluster left, while the pass was under way."""


class Pass:
    def __init__(
        self,
        member: Member,
        work: Work,
        owner: Json,
        memos: dict[Identity, Memo],
        influences: Influences,
        waves: Waves,
        *,
        make_way: MakeWay,
        is_current: Callable[[], bool],
        is_stale: Callable[[Outcome], bool],
        unreported: bool,
        reclaims: Collection[Identity],
    ) -> None:
        """`memos` is kept up to date. `unreported` says that the Work's status is of an earlier generation.

        `reclaims` are the objects that the Work had before its AppliedWork was deleted and made again.
        """
        self._reclaims, self._influences, self._waves, self._make_way = reclaims, influences, waves, make_way
        self._hindrance: Hindrance | None = None
        """Of the wave that is under way."""
        self._member, self._work, self._owner, self._memos = member, work, owner, memos
        self._is_current, self._is_stale, self._unreported = is_current, is_stale, unreported
        self._outcomes: dict[int, Outcome] = {}
        self._taken: set[Identity] = set()
        self.delays: set[float] = set()
        """When to look again although no event may say so."""

    async def run(self) -> list[Outcome]:
        for identity in self._memos.keys() - self._work.listed:
            del self._memos[identity]
        # All watches list at the same time, and not one tier after another.
        catalog = await self._member.kinds.catalog(lambda _: True)
        for kind in {_kind_of(each) for each in self._work.manifests}:
            self._watch(catalog, catalog.find(*kind))
        work = self._work
        await ensure_namespace(self._member, work)
        await self._run_tiers(each for each in work.manifests if each.wave is None or not work.has_waves)
        for wave in sorted(work.waves) if work.has_waves else ():
            self._hindrance = self._waves.hindrance(work, wave)
            await self._run_tiers(manifests := [each for each in work.manifests if each.wave == wave])
            self._waves.record(work, wave, [(each, self._outcomes[each.ordinal]) for each in manifests])
        return [self._outcomes[each.ordinal] for each in work.manifests]

    async def _run_tiers(self, manifests: Iterable[Manifest]) -> None:
        ordered = sorted(manifests, key=lambda each: each.identity.tier)
        for _, tier in groupby(ordered, key=lambda each: each.identity.tier):
            await self._run_tier(list(tier))

    def _watch(self, catalog: Catalog, resource: Resource | None) -> None:
        if resource is not None and resource in catalog.watchable:
            self._member.watches.start(resource)

    async def _run_tier(self, tier: list[Manifest]) -> None:
        kinds = {_kind_of(each) for each in tier if not each.flaw}
        catalog = await self._member.kinds.catalog(lambda known: kinds <= known.served.keys())
        for resource in filter(None, (catalog.find(*kind) for kind in kinds)):
            self._watch(catalog, resource)
            await self._member.watches.listed(resource)
        todo = []
        for manifest in tier:
            served = catalog.find(*_kind_of(manifest))
            if outcome := self._unusable(manifest, served) or self._remembered(manifest, served):
                self._outcomes[manifest.ordinal] = outcome
            elif served:
                todo.append((manifest, served))
        await for_each(todo, lambda each: self._process(*each), at_once=_AT_ONCE)

    def _unusable(self, manifest: Manifest, resource: Resource | None) -> Outcome | None:
        identity, plural = manifest.identity, resource.plural if resource else ""
        if manifest.flaw:
            return Outcome(manifest.flaw.reason, manifest.flaw.message, plural=plural)
        if resource is None and self._hindrance:  # An earlier wave may bring its CRD.
            return waiting(self._hindrance)
        if resource is None:
            version = f"{identity.group}/{manifest.version}".lstrip("/")
            message = f"The member does not serve {identity.kind} in {version}; install or place its CRD."
            # The Work that brings the CRD may be a sibling which has yet to arrive.
            claims = self._member.claims
            coming = identity.group_kind in claims.defining or not claims.is_settled(self._work.placement)
            return Outcome("DecodingErred", message, retry=True, patience=PREREQUISITE_PATIENCE if coming else 0)
        if resource.namespaced != bool(identity.namespace):
            # The server would drop a surplus namespace, and so let a tenant's envelope reach the whole cluster.
            needs = "is namespaced, so it needs a" if resource.namespaced else "is cluster-scoped, so it may have no"
            return Outcome("DecodingErred", f"{identity.kind} {needs} metadata.namespace.", plural=plural)
        if identity in self._taken:
            return Outcome("Duplicated", "The placement has this object twice, and the first counts.", plural=plural)
        self._taken.add(identity)
        return None

    def _remembered(self, manifest: Manifest, resource: Resource | None) -> Outcome | None:
        version = self._member.watches.version(resource, manifest.identity.key) if resource else None
        if version is None:
            self.delays.add(_POLL_SECONDS)
        memo = self._standing(manifest)
        if memo is None or version is None:
            return None
        if memo.version != version:
            if (pause := memo.corrections.not_before - clock.monotonic()) <= 0:
                return None
            self.delays.add(pause)
        elif memo.diagnosis:
            if (pause := memo.diagnosis.due - clock.monotonic()) <= 0:
                return None
            self.delays.add(pause)
        if memo.manifest is not manifest:
            # Let go of the earlier generation's copy of the bytes.
            self._memos[manifest.identity] = replace(memo, manifest=manifest)
        return memo.outcome

    def _standing(self, manifest: Manifest) -> Memo | None:
        memo = self._memos.get(manifest.identity)
        if memo is None or memo.manifest.body != manifest.body or self._is_stale(memo.outcome):
            return None
        is_as_before = memo.hindrance in (None, self._hindrance) and memo.influence == self._influences.on(
            manifest.identity
        )
        return memo if is_as_before else None

    def _has_had_its_turn(self, manifest: Manifest, before: Memo | None) -> bool:
        """Putting back what someone has deleted is repair, and waits for no wave."""
        if before:
            return before.manifest.body == manifest.body and before.outcome.applied
        return not self._unreported and manifest.identity in self._reported

    @cached_property
    def _reported(self) -> set[Identity]:
        return self._work.reported_as_applied()

    async def _process(self, manifest: Manifest, resource: Resource) -> None:
        if not self._is_current():
            raise Superseded
        before = self._memos.get(manifest.identity)
        may_be_new = self._unreported
        if before:
            may_be_new = before.manifest.body != manifest.body or before.outcome.retry or bool(before.hindrance)
        standing = self._standing(manifest)
        try:
            was_ours, influence = manifest.identity in self._reclaims, self._influences.on(manifest.identity)
            hindrance = self._hindrance if self._hindrance and not self._has_had_its_turn(manifest, before) else None
            turn = Turn(may_be_new, was_ours, influence, hindrance, self._make_way)
            applier = Applier(self._member, self._work, self._owner, manifest, resource, turn)
            memo = await applier.run(standing if standing and not standing.outcome.retry else None)
        except FleetError:
            raise
        except Exception as error:
            log.exception("Cannot process a manifest", work=self._work.name, object=str(manifest.identity))
            message = f"The agent cannot process this manifest ({type(error).__name__}); its log has the details."
            memo = Memo(
                manifest, None, b"", Outcome("ManifestApplyFailed", message, retry=True, plural=resource.plural)
            )
        if memo.diagnosis:
            self.delays.add(memo.diagnosis.due - clock.monotonic())
        self._memos[manifest.identity] = memo
        self._outcomes[manifest.ordinal] = memo.outcome


def _kind_of(manifest: Manifest) -> tuple[str, str, str]:
    return manifest.identity.group, manifest.version, manifest.identity.kind

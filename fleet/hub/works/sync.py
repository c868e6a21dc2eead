"""Makes a binding's Works match it."""

from collections.abc import Sequence

import orjson

from fleet.api import names
from fleet.api.conditions import find
from fleet.api.kinds import WORK, family_of
from fleet.api.meta import Json, Key, without_empty
from fleet.api.strategy import ApplyStrategy
from fleet.hub.context import Hub
from fleet.hub.works.renderer import OverrideMissing, Renderer, SnapshotMissing
from fleet.model.lineage import lineage_of_works
from fleet.model.overrides.patching import OverrideFailed
from fleet.model.views.binding import Binding
from fleet.model.views.work import Work
from fleet.model.works.metadata import annotations_of, inputs_digest, labels_of, release_annotations, tenant_annotations
from fleet.model.works.render import CannotRender, Rendered
from fleet.model.works.status import Synced
from fleet.runtime.controller import for_each
from fleet.runtime.errors import AlreadyExists, ApiError, Conflict, NotFound, Throttled


class WorkSync:
    def __init__(self, hub: Hub, renderer: Renderer) -> None:
        self._hub, self._renderer = hub, renderer

    def works_of(self, binding: Binding, *, terminating: bool = False) -> list[Work]:
        """Either the live ones or those being deleted."""
        owner = names.label_value(binding.meta.name)
        works = (each for each in self._hub.state.works_of[binding.placement, binding.cluster] if each.binding == owner)
        return sorted((each for each in works if each.meta.terminating == terminating), key=lambda each: each.meta.key)

    def was_rolled_out(self, binding: Binding) -> bool:
        """Whether its Works, by their own account, are of its release."""
        wanted, works = release_annotations(binding.release).items(), self.works_of(binding)
        return bool(works) and all(wanted <= work.meta.annotations.items() for work in works)

    async def remove(self, work: Work, binding: Binding) -> None:
        """Delete a Work with its objects. The agent deletes none unless the Work says that the hub decided so."""
        notes = {names.REMOVAL_DECIDED: work.meta.uid, names.SPARE: binding.meta.annotations.get(names.SPARE)}
        if any(work.meta.annotations.get(name) != value for name, value in notes.items()):
            work = await self._hub.works.patch(work, {"metadata": {"annotations": notes}})
        if not work.meta.terminating:
            await self._hub.works.delete(work, any_version=True)

    async def sync(self, binding: Binding) -> Synced:
        try:
            return await self._sync(binding)
        except OverrideFailed as error:
            return Synced(self.works_of(binding), override_error=str(error))
        except CannotRender as error:
            return Synced(self.works_of(binding), sync_error=f"Nothing was sent: {error}")
        except (Conflict, NotFound, Throttled):
            raise
        except ApiError as error:
            return Synced(
                self.works_of(binding), sync_error=f"Nothing was sent, as the hub cannot store it: {error}", retry=error
            )

    async def _sync(self, binding: Binding) -> Synced:
        digest = inputs_digest(binding, self._renderer.labels_for(binding))
        waiting = ""
        if not self._manifests_match(binding, digest):
            try:
                revision, rendered = await self._renderer.render(binding)
            except (SnapshotMissing, OverrideMissing):
                # The snapshot may have been pruned while this cluster still runs it. Keep its Works.
                if not self._is_intact_without_our_marks(binding):
                    raise
            else:
                self._check_unchanged(binding)
                waiting = await self._write(binding, revision.index, rendered, f"{digest}/{len(rendered)}")
        await for_each(self.works_of(binding), lambda work: self._follow_settings(binding, work))
        return Synced(works=self.works_of(binding), waiting=waiting)

    def _check_unchanged(self, binding: Binding) -> None:
        """Rendering can take a while, and a release that was taken back meanwhile must not reach the member."""
        now = self._hub.state.bindings.get(binding.meta.key)
        if now is None or (now.meta.uid, now.meta.generation) != (binding.meta.uid, binding.meta.generation):
            raise Conflict(409, f"The binding {binding.meta.key} changed while its Works were rendered.")

    async def _follow_settings(self, binding: Binding, work: Work) -> None:
        wanted, has = self._tenancy(binding), work.meta.annotations
        notes = {x: wanted.get(x) for x in (names.APPLY_AS, names.CREATE_NAMESPACE) if wanted.get(x) != has.get(x)}
        await self._update(work, self._strategies(binding, work), {"annotations": notes} if notes else {})

    def _tenancy(self, binding: Binding) -> dict[str, str]:
        return tenant_annotations(self._hub.state.scheduler_view, binding.meta.namespace)

    def _manifests_match(self, binding: Binding, digest: str) -> bool:
        """Judged without rendering, as it is asked at every change of a Work's status."""
        works, lineage = self.works_of(binding), self._lineage(binding)
        return self.was_rolled_out(binding) and all(
            work.meta.annotations.get(names.WORK_SET) == f"{digest}/{len(works)}"
            and work.meta.annotations.get(names.MANIFESTS_DIGEST) == work.digest
            and lineage in (None, work.meta.annotations.get(names.LINEAGE, ""))
            for work in works
        )

    def _lineage(self, binding: Binding) -> str | None:
        master = self._hub.resource_snapshots.get(Key(binding.meta.namespace, binding.release.snapshot))
        return lineage_of_works(binding, master) if master else None

    def _is_intact_without_our_marks(self, binding: Binding) -> bool:
        unmarked = all(names.WORK_SET not in work.meta.annotations for work in self.works_of(binding))
        return self.was_rolled_out(binding) and (unmarked or binding.release.inputs is None)

    async def _write(self, binding: Binding, index: int, rendered: list[Rendered], work_set: str) -> str:
        """Returns what must happen before the Works can be written, if anything."""
        existing = self._hub.state.works_of[binding.placement, binding.cluster]
        self._check_owners(binding, existing)
        wanted = {self._name_for(binding, each, existing): each for each in rendered}
        by_name = {work.meta.name: work for work in existing}
        for name in sorted(wanted.keys() & by_name.keys()):
            if by_name[name].meta.terminating:
                return "The member is still removing the objects of an earlier copy"
            if by_name[name].digest != wanted[name].digest and _is_leaving_report_diff(by_name[name], binding):
                return "The member has yet to take up the new apply strategy"

        async def write(name: str) -> None:
            work = wanted[name]
            metadata = {
                "labels": labels_of(binding, index, work),
                "annotations": annotations_of(binding, work_set, work, self._lineage(binding) or "")
                | self._tenancy(binding),
            }
            if name in by_name:
                await self._rewrite(binding, by_name[name], work, metadata)
            else:
                await self._create(binding, name, work, metadata)

        await for_each(wanted, write, at_once=4)
        # Only now, so that the member already knows where the objects of a dropped Work have gone.
        surplus = [work for name, work in by_name.items() if name not in wanted and not work.meta.terminating]
        await for_each(surplus, lambda work: self.remove(work, binding))
        return ""

    def _check_owners(self, binding: Binding, existing: Sequence[Work]) -> None:
        """Works whose binding is gone are adopted. Those of another binding are not ours to touch."""
        for owner in {work.binding for work in existing if not work.meta.terminating} - {binding.meta.name}:
            other = self._hub.state.bindings.get(Key(binding.meta.namespace, owner))
            if other is not None and other.cluster == binding.cluster:
                raise CannotRender(f"the Works on {binding.cluster} belong to another binding, {owner}")

    def _name_for(self, binding: Binding, work: Rendered, existing: Sequence[Work]) -> str:
        """An envelope's Work keeps the name that it has."""
        if work.envelope is None:
            return work.name
        envelope = without_empty({"name": work.envelope.name, "namespace": work.envelope.namespace})
        envelope["type"] = work.envelope.kind
        found = sorted(each.meta.name for each in existing if each.envelope == envelope and not each.meta.terminating)
        if len(found) > 1:
            message = (
                f"{work.envelope} has more than one Work ({', '.join(found)}); delete the one that applies nothing"
            )
            kind = family_of(binding.meta.namespace).binding
            self._hub.events.warning(kind, binding.meta, "DuplicateEnvelopeWorks", message)
            raise CannotRender(message)
        return found[0] if found else work.name

    async def _create(self, binding: Binding, name: str, work: Rendered, metadata: Json) -> None:
        key = Key(names.member_namespace(binding.cluster), name)
        spec = without_empty(
            {"applyStrategy": _strategy(binding).to_wire(), "reportBackStrategy": self._report_back(binding)}
        )
        spec["workload"] = {"manifests": orjson.Fragment(work.manifests)} if work.manifests != b"[]" else {}
        # Presetting the agent's finalizer saves it a write.
        metadata = metadata | {"finalizers": [names.WORK_FINALIZER]}
        try:
            await self._hub.works.create(WORK.new(key, metadata=metadata, spec=spec))
        except AlreadyExists:
            other = self._hub.works.get(key)
            if other is not None and (other.placement != binding.placement or not other.binding):
                message = f"a Work named {key} exists and is not this placement's; restore its labels or delete it"
                raise ApiError(409, message) from None
            raise

    async def _rewrite(self, binding: Binding, old: Work, work: Rendered, metadata: Json) -> None:
        spec = self._strategies(binding, old)
        if old.digest != work.digest:
            spec["workload"] = {"manifests": orjson.Fragment(work.manifests) if work.manifests != b"[]" else None}
        current = {"labels": old.meta.labels, "annotations": old.meta.annotations}
        changed = {part: new for part, new in metadata.items() if not new.items() <= current[part].items()}
        # The first two are left by a removal that was cut short.
        stale = (old.meta.annotations.keys() - metadata["annotations"]) & {
            names.ABANDON,
            names.REMOVAL_DECIDED,
            names.LINEAGE,
            names.SPARE,
            names.HAS_WAVES,
        }
        if stale:
            changed["annotations"] = metadata["annotations"] | dict.fromkeys(stale)
        await self._update(old, spec, changed)

    async def _update(self, work: Work, spec: Json, metadata: Json) -> None:
        if spec or metadata:
            await self._hub.works.patch(work, without_empty({"metadata": metadata, "spec": spec}))

    def _strategies(self, binding: Binding, work: Work) -> Json:
        """The part of a spec patch that brings a Work's two strategies up to date."""
        patch: Json = {}
        if work.apply_strategy != _strategy(binding):
            patch["applyStrategy"] = _strategy(binding).to_patch()
        if work.report_back != (report_back := self._report_back(binding)):
            patch["reportBackStrategy"] = report_back
        return patch

    def _report_back(self, binding: Binding) -> Json | None:
        placement = self._hub.placements.get(binding.placement)
        return placement.report_back if placement else None


def _strategy(binding: Binding) -> ApplyStrategy:
    return binding.apply_strategy or ApplyStrategy()


def _is_leaving_report_diff(work: Work, binding: Binding) -> bool:
    """KubeFleet's agent jams on a Work that leaves ReportDiff and drops a manifest at once, so we take two steps."""
    last_report_was_a_diff = find(work.conditions, "DiffReported") is not None
    return last_report_was_a_diff and not _strategy(binding).reports_diff

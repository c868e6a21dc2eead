"""Carries out granted intents. Nothing else in Fleet binds, updates or deletes a binding that has run."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace

from fleet.api import names
from fleet.api.kinds import NAMESPACE, family_of
from fleet.api.meta import EMPTY, Json, Key, Meta
from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.provenance import provenance_after
from fleet.delivery.rules.scheduler_consent import objection
from fleet.delivery.shares.division import shares_after
from fleet.delivery.sparing import to_spare
from fleet.delivery.state import PlacementState
from fleet.hub.context import Hub
from fleet.hub.informers import Informers, TwinInformers
from fleet.model.views.binding import BOUND, SCHEDULED, Binding, Release
from fleet.model.views.shares import write_shares
from fleet.runtime.controller import for_each
from fleet.runtime.errors import Conflict
from fleet.scheduler import binding as scheduled
from fleet.scheduler.annotations import RETAIN


class DeliveryWriter:
    def __init__(self, hub: Hub, informers: Informers) -> None:
        self._hub = hub
        self._bindings = TwinInformers(informers, lambda family: family.binding, Binding.of)

    async def carry_out(
        self, state: PlacementState, intents: Iterable[Intent], annotations: Mapping[str, str] = EMPTY
    ) -> None:
        """Await it straight after the decision: each write is guarded by the version that its binding has now.

        `annotations` go on the bindings that get a release.
        """
        judged = [(each, self._bindings.get(Key(state.key.namespace, each.copy.name))) for each in intents]
        removals = [
            x for x, _ in judged if x.action is Action.REMOVE and x.copy.has_run and x.cause is not Cause.CLEANUP
        ]
        if removals:
            await self._require_deliberate(state, removals)

        async def write(order: tuple[Intent, Binding | None]) -> None:
            intent, binding = order
            if binding is None:
                return
            if intent.action is Action.REMOVE:
                await self._remove(binding, intent, state)
            elif intent.action is Action.SCALE:
                await self._bindings.patch(binding, {"spec": {"shares": write_shares(intent.shares)}})
            else:
                await self._change(binding, intent, state, annotations)

        await for_each(judged, write)

    async def _require_deliberate(self, state: PlacementState, removals: list[Intent]) -> None:
        """A placement or a binding also goes when its CRD or its namespace does, and those watches may be behind."""
        hub, family = self._hub, family_of(state.key.namespace)
        deleted = [family.placement] * state.deleted + [family.binding] * any(x.copy.awaits_decision for x in removals)
        for kind in deleted:
            if not await hub.installation.is_intact(kind):
                raise Conflict(409, f"The CRD of {kind} is being deleted.")
        if deleted and state.key.namespace and not state.in_deleted_namespace:
            namespace = await hub.client.find(NAMESPACE, Key("", state.key.namespace))
            if namespace is None or Meta.of(namespace).terminating:
                raise Conflict(409, f"The namespace {state.key.namespace} is being deleted.")

    async def _change(
        self, binding: Binding, intent: Intent, state: PlacementState, annotations: Mapping[str, str]
    ) -> None:
        patch: Json = {"spec": {"applyStrategy": intent.strategy and intent.strategy.to_patch()}}
        if intent.release is None:
            await self._bindings.patch(binding, patch)
            return
        # Another placement may have taken the room since the decision. This look and the claim below are one step.
        if why := objection(intent.copy, state):
            raise Conflict(409, f"The binding {binding.meta.key} has lost the scheduler's consent: {why}.")
        patch["spec"] |= {"state": BOUND, **_release_fields(binding, intent.release)}
        if (shares := shares_after(intent.copy, intent.release, state)) != binding.shares:
            patch["spec"]["shares"] = write_shares(shares)
        # The finalizer rides along, which saves a write. Once managedFields is reset, the API server stops working out
        # who owns each field at every write.
        patch["metadata"] = {"finalizers": binding.meta.finalizers_with(names.WORK_FINALIZER), "managedFields": [{}]}
        notes = {**annotations, names.SPARE: to_spare(intent, binding, state)}
        notes[names.PROVENANCE] = provenance_after(intent, state)
        if changed := {name: value for name, value in notes.items() if binding.meta.annotations.get(name) != value}:
            patch["metadata"]["annotations"] = changed
        known = state.scheduler_view.binding(binding.placement, binding.meta.name)
        contended = known if known and known.state == SCHEDULED and (known.requests or known.groups) else None
        with self._hub.state.scheduler_cache.assuming(contended, _as_bound) if contended else nullcontext():
            await self._bindings.patch(binding, patch)

    async def _remove(self, binding: Binding, intent: Intent, state: PlacementState) -> None:
        """The decision goes on the binding first. Work generation removes no Work of a binding without one."""
        cause, notes = intent.cause, dict[str, str | None]()
        if binding.has_run and cause is Cause.CLEANUP:
            notes = {names.WORKS_STAY: binding.meta.uid, names.REMOVAL_DECIDED: None}
        elif binding.has_run and state.deleted and state.placement and state.placement.abandons:
            notes = {names.ABANDON: "true"}
        elif binding.has_run:
            notes = {names.REMOVAL_DECIDED: binding.meta.uid, names.SPARE: to_spare(intent, binding, state)}
            notes[names.REMOVAL_CAUSE] = cause.value
        # The scheduler keeps a place for a binding that was scaled away, but this cluster is meant to become empty.
        if cause in (Cause.EVICTION, Cause.DRAIN) and not binding.is_selected:
            notes[RETAIN] = None
        if any(binding.meta.annotations.get(name) != value for name, value in notes.items()):
            binding = await self._bindings.patch(binding, {"metadata": {"annotations": notes}})
        if not binding.meta.terminating:
            await self._bindings.delete(binding)


def _release_fields(binding: Binding, release: Release) -> Json:
    """As a merge patch, which must also clear the labels that only the old overrides read."""
    fields = release.to_wire()
    if release.inputs and binding.release.inputs:
        labels = fields["overrideInputs"]["clusterLabels"]
        labels |= {key: None for key, _ in binding.release.inputs.cluster_labels if key not in labels}
    return fields


def _as_bound(binding: scheduled.Binding | None) -> scheduled.Binding | None:
    return replace(binding, state=BOUND) if binding and binding.state == SCHEDULED else binding

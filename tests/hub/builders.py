"""Hub views built from the least wire form."""

from fleet.api import names
from fleet.api.conditions import Condition, write_conditions
from fleet.model.views.binding import Binding
from fleet.model.views.override import OverrideSnapshot
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import PolicySnapshot, ResourceSnapshot, Revision
from fleet.model.views.work import Work
from tests.harness import objects

STAGES = ("RolloutStarted", "Overridden", "WorkSynchronized", "Applied", "Available")


def obj(kind, name, namespace="", api_version="v1", metadata=None, **fields):
    identity = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": identity | (metadata or {}), **fields}


def conditions(*states, generation=1, since=0):
    """Each state is `Type`, which is True, or `Type=Status/Reason[/message]`."""
    parsed = []
    for state in states:
        type_, _, rest = state.partition("=")
        parsed.append(Condition(type_, *[*(rest or f"True/{type_}").split("/", 2), ""][:3], generation, since))
    return write_conditions(parsed)


def snapshot(selected, *, placement="web", namespace="", index=0, part=None, size=1, generation=1, annotations=None):
    notes = {names.SNAPSHOT_COUNT: str(size)} if part is None else {names.SNAPSHOT_SUBINDEX: str(part)}
    metadata = {
        "generation": generation,
        "labels": {names.PARENT_PLACEMENT: placement, names.RESOURCE_INDEX: str(index)},
        "annotations": notes | (annotations or {}),
    }
    name = f"{placement}-{index}-{'snapshot' if part is None else part}"
    return ResourceSnapshot.of(obj("", name, namespace, metadata=metadata, spec={"selectedResources": selected}))


def revision(*chunks, **options):
    master = snapshot(chunks[0], size=len(chunks), **options)
    return Revision.assemble(master, [snapshot(chunk, part=n, **options) for n, chunk in enumerate(chunks[1:])])


def override(name, target, *rules, placement=None):
    made = objects.override(name, target, *rules, placement=placement)
    metadata = made["metadata"] | {
        "name": f"{name}-0",
        "labels": {names.PARENT_OVERRIDE: name, names.OVERRIDE_INDEX: "0"},
    }
    return OverrideSnapshot.of({"metadata": metadata, "spec": {"overrideSpec": made["spec"]}})


def binding(cluster, *states, state="Bound", index=0, generation=1, observed=1, since=0, status=None, **spec):
    spec = {
        "targetCluster": cluster,
        "state": state,
        "schedulingPolicySnapshotName": "web-0",
        "resourceSnapshotName": "" if state == "Scheduled" else f"web-{index}-snapshot",
        "clusterDecision": {"clusterName": cluster, "selected": True, "reason": "picked"},
        "applyStrategy": {},
    } | spec
    status = {"conditions": conditions(*states, generation=observed, since=since)} | (status or {})
    metadata = {"generation": generation, "labels": {names.PARENT_PLACEMENT: "web"}}
    return Binding.of(obj("", f"web-{cluster}", metadata=metadata, spec=spec, status=status))


def work(name, *states, observed=1, manifests=(), labels=None):
    status = {"conditions": conditions(*states, generation=observed), "manifestConditions": list(manifests)}
    return Work.of(obj("Work", name, "fleet-member-a", metadata={"generation": 1, "labels": labels}, status=status))


def placement(**spec):
    return Placement.of(obj("", "web", metadata={"generation": 1}, spec={"resourceSelectors": [], **spec}))


def policy_snapshot(selected, refused=(), *, wanted=None, observed=1):
    fulfilled = wanted is None or len(selected) >= wanted
    verdict = "Scheduled=True/SchedulingPolicyFulfilled" if fulfilled else "Scheduled=False/SchedulingPolicyUnfulfilled"
    decisions = [{"clusterName": name, "selected": True, "reason": "picked"} for name in selected]
    decisions += [{"clusterName": name, "selected": False, "reason": "tainted"} for name in refused]
    metadata = {
        "generation": 1,
        "labels": {names.PARENT_PLACEMENT: "web", names.POLICY_INDEX: "0"},
        "annotations": {names.PLACEMENT_GENERATION: "1", names.NUMBER_OF_CLUSTERS: str(wanted)},
    }
    spec = {"policy": {"placementType": "PickAll" if wanted is None else "PickN"}}
    status = {"observedCRPGeneration": observed, "conditions": conditions(verdict), "targetClusters": decisions[:1000]}
    return PolicySnapshot.of(obj("", "web-0", metadata=metadata, spec=spec, status=status))

"""A placement's whole status, as it goes on the wire. Pure."""

from collections.abc import Iterable, Sequence

import orjson

from fleet.api.conditions import (
    FALSE,
    TRUE,
    UNKNOWN,
    Condition,
    read_conditions,
    stamped,
    with_condition,
    write_conditions,
)
from fleet.api.meta import Json, ObjectId, without_empty
from fleet.api.wording import listed
from fleet.model.status.clusters import ClusterStatus
from fleet.model.status.facts import Facts
from fleet.model.status.ready import summary_of
from fleet.model.status.rollout import with_success
from fleet.model.views.binding import CARRIED_OVER
from fleet.model.views.snapshots import Revision

STATUS_COPIED = "ClusterResourcePlacementStatusSynced"
MAX_STATUS_BYTES = 1_000_000
_CONDITION_BYTES = 50_000


def build_status(facts: Facts, progress: Sequence[ClusterStatus], ready: Condition, old: Json, now: float) -> Json:
    placement, prefix = facts.placement, facts.placement.condition_prefix
    generation, before = placement.meta.generation, read_conditions(old)
    status = old | {"observedGeneration": generation, "holds": [each.to_wire() for each in facts.holds]}
    status |= {"misplacedClusters": list(facts.misplaced), "unreachableClusters": sorted(facts.silent_clusters)}
    if placement.meta.terminating:
        conditions = before
    elif facts.snapshotted.invalid:
        scheduled = Condition(f"{prefix}Scheduled", FALSE, "InvalidResourceSelectors", ready.message)
        conditions = with_condition(before, scheduled, generation, now)
    elif facts.scheduled is None:
        scheduled = Condition(f"{prefix}Scheduled", UNKNOWN, "SchedulePending", "The scheduler has yet to decide")
        conditions = with_condition(before, scheduled, generation, now)
        status |= _revision_fields(facts, []) | {"placementStatuses": None}
    else:
        stages = [facts.scheduled, *_overall(facts, progress)]
        conditions = stamped([each._replace(type=prefix + each.type) for each in stages], before, generation, now)
        conditions += tuple(each for each in before if each.type in ("Ready", STATUS_COPIED))
        entries = _entries(facts, progress, old.get("placementStatuses") or [], now)
        status |= _revision_fields(facts, progress) | {"placementStatuses": entries}
        status["summary"] = summary_of(facts, progress)
    if cut := _cut_to_size(status):
        ready = ready._replace(message=f"{ready.message}. To stay writable, the status leaves out part of {cut}")
    status["conditions"] = write_conditions(with_condition(conditions, ready, generation, now))
    status = without_empty(status)
    # A success alone is worth a write only to a placement that may roll back by itself.
    if (status != old or placement.keeps_fallbacks) and (record := with_success(facts, progress, now)).attempts:
        status["rollout"] = record.to_wire()
    return status


def _shared_revision(facts: Facts, progress: Sequence[ClusterStatus]) -> Revision | None:
    """The revision that every selected cluster is on, if there is one."""
    snapshots = {each.binding.release.snapshot if each.binding else "" for each in progress}
    return facts.revision_named(snapshots.pop()) if len(snapshots) == 1 else None


def _revision_fields(facts: Facts, progress: Sequence[ClusterStatus]) -> Json:
    ids: Iterable[ObjectId]
    if facts.placement.is_manual and not progress:
        revision, ids = None, facts.snapshotted.selected
    else:
        revision = _shared_revision(facts, progress) if facts.placement.external else facts.revision
        ids = revision.ids if revision else ()
    return {"observedResourceIndex": revision and str(revision.index), "selectedResources": [i.to_wire() for i in ids]}


def _overall(facts: Facts, progress: Sequence[ClusterStatus]) -> list[Condition]:
    if not progress:
        return []
    if facts.placement.external and (
        _shared_revision(facts, progress) is None or any(each.conditions[0].status == UNKNOWN for each in progress)
    ):
        return [
            Condition("RolloutStarted", UNKNOWN, "RolloutControlledByExternalController", "Staged runs roll it out")
        ]
    conditions: list[Condition] = []
    for position, stage in enumerate(facts.stages):
        for status, reason in ((UNKNOWN, stage.unknown), (FALSE, stage.false)):
            if clusters := sorted(each.cluster for each in progress if each.conditions[position].status == status):
                return [*conditions, Condition(stage.type, status, reason, f"Waiting for {listed(clusters)}")]
        plain = stage.type == "Overridden" and not any(e.binding and e.binding.release.has_overrides for e in progress)
        conditions.append(Condition(stage.type, TRUE, "NoOverrideSpecified" if plain else stage.true))
    return conditions


def _entries(facts: Facts, progress: Sequence[ClusterStatus], old: list[Json], now: float) -> list[Json]:
    generation = facts.placement.meta.generation
    before = {entry.get("clusterName", ""): entry for entry in old}

    def written(cluster: str, *conditions: Condition) -> list[Json]:
        return write_conditions(stamped(conditions, read_conditions(before.get(cluster)), generation, now))

    entries = []
    awaits_run = facts.placement.is_manual and any(not (each.binding and each.binding.has_run) for each in progress)
    for each in progress:
        if awaits_run and (started := each.conditions[0]).message == CARRIED_OVER:
            each = each._replace(conditions=[Condition(started.type, UNKNOWN, facts.stages[0].unknown)])
        conditions = written(
            each.cluster, Condition("Scheduled", TRUE, "Scheduled", each.decision.reason), *each.conditions
        )
        entries.append({"clusterName": each.cluster, "conditions": conditions, **_details(facts, each)})
    if facts.policy is not None:
        shortfall = max(0, (facts.policy.wanted or 0) - len(progress))
        for refused in [each for each in facts.policy.decisions if not each.selected][:shortfall]:
            entries.append({"conditions": written("", Condition("Scheduled", FALSE, "ScheduleFailed", refused.reason))})
    return entries


def _details(facts: Facts, progress: ClusterStatus) -> Json:
    if (binding := progress.binding) is None:
        return {}
    revision = facts.revision_named(binding.release.snapshot) if facts.placement.external else facts.revision
    details: Json = {"observedResourceIndex": revision and str(revision.index)}
    reached = {each.type: each.status for each in progress.conditions}
    if reached["RolloutStarted"] == TRUE and binding.release.has_overrides:
        release = binding.release.to_wire()
        details["applicableResourceOverrides"] = release["resourceOverrideSnapshots"]
        details["applicableClusterResourceOverrides"] = release["clusterResourceOverrideSnapshots"]
    if problems := binding.problems:
        failed = FALSE in (reached.get("Applied"), reached.get("Available"))
        shown = {
            "driftedPlacements": reached.get("Applied") in (TRUE, FALSE),
            "failedPlacements": failed,
            "diffedPlacements": failed or reached.get("DiffReported") == TRUE,
        }
        details |= {name: entries for name, entries in problems.items() if shown.get(name)}
    return {name: value for name, value in details.items() if value}


def _cut_to_size(status: Json) -> str:
    """Shorten the two lists in place, keeping what needs attention first. Returns the names of those cut."""
    entries, resources = status.get("placementStatuses") or [], status.get("selectedResources") or []
    entry_bytes, resource_bytes = len(orjson.dumps(entries)), len(orjson.dumps(resources))
    never_cut = [status[each] for each in ("holds", "misplacedClusters", "unreachableClusters")]
    room = MAX_STATUS_BYTES - len(orjson.dumps(never_cut)) - _CONDITION_BYTES
    cut = []
    if entry_bytes > (share := max(room - resource_bytes, room * 3 // 4)):
        status["placementStatuses"] = entries = _within(entries, sorted(entries, key=_urgency), share)
        cut.append("placementStatuses")
    if resource_bytes > (share := room - len(orjson.dumps(entries))):
        failing = {ObjectId.from_wire(each) for entry in entries for each in entry.get("failedPlacements") or ()}
        by_urgency = sorted(resources, key=lambda each: ObjectId.from_wire(each) not in failing)
        status["selectedResources"] = _within(resources, by_urgency, share)
        cut.append("selectedResources")
    return " and ".join(cut)


def _urgency(entry: Json) -> int:
    last = entry["conditions"][-1]
    if last["status"] == FALSE:
        return 0 if last["type"] != "RolloutStarted" else 2
    return 1 if "driftedPlacements" in entry or "diffedPlacements" in entry else 2 if last["status"] == UNKNOWN else 3


def _within(items: list[Json], by_urgency: list[Json], room: int) -> list[Json]:
    kept = set()
    for item in by_urgency:
        if (size := len(orjson.dumps(item)) + 1) <= room:
            room -= size
            kept.add(id(item))
    return [item for item in items if id(item) in kept]

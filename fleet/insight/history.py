"""A placement's revisions: what each changed, what became of it, and where it runs. Pure."""

from collections import defaultdict
from collections.abc import Iterator

from fleet.api import names
from fleet.api.meta import Json, Key, ObjectId
from fleet.api.times import format_time
from fleet.insight import needs
from fleet.insight.sources import Source
from fleet.model.selection.rules import order
from fleet.model.state import FleetState
from fleet.model.views.placement import Placement
from fleet.model.views.run import Run
from fleet.model.views.snapshots import Revision, index_in


def sources(key: Key, _: FleetState) -> Iterator[Source]:
    scope = needs.Scope(*key)
    yield from scope.placements()
    yield from scope.if_allowed(scope.children(lambda family: family.resource_snapshot))
    yield from scope.children(lambda family: family.binding)
    yield from scope.sources(lambda family: family.run)


def history_of(fleet: FleetState, key: Key) -> list[Json]:
    placement, masters = fleet.placement(key), {each.index or 0: each for each in fleet.masters(key)}
    clusters, runs = defaultdict(set), defaultdict(list)
    for binding in (each for each in fleet.bindings_of[key] if each.has_run):
        clusters[index_in(binding.release.snapshot)].add(binding.cluster)
    for run in sorted(fleet.runs_of[key], key=lambda each: each.order):
        runs[run.status.unpack().get("resourceSnapshotIndexUsed")].append(run)
    rows = []
    recorded = {each.edition.revision for each in placement.rollout.attempts if fleet.is_partial}
    for index in sorted((masters.keys() | clusters.keys() | recorded) - {-1}):
        master, before = masters.get(index), masters.get(index - 1)
        new, old = (fleet.revision(key, each.meta.name) if each else None for each in (master, before))
        outcome, why = _outcome(placement, index, runs[str(index)], bool(master and master.latest))
        rows.append(
            {
                "revision": index,
                "created": master and format_time(master.meta.created),
                "latest": bool(master and master.latest),
                "outcome": outcome,
                "why": why,
                **_changes(old, new, is_first=index == 0),
                "runs": [each.meta.name for each in runs[str(index)]],
                "clusters": sorted(clusters[index]),
            }
        )
    return rows


def _outcome(placement: Placement, index: int, runs: list[Run], is_latest: bool) -> tuple[str, str]:
    record = placement.rollout
    attempts = [each for each in record.attempts if each.edition.revision == index]
    if (safe := record.safe) in attempts[:-1] and safe and attempts[-1].is_bad:
        return safe.outcome.value, f"A change of its overrides or its apply strategy is {attempts[-1].outcome}"
    if attempts and is_latest and attempts[-1].is_bad and not record.rejected:
        return "InProgress", ""
    if attempts:
        return attempts[-1].outcome.value, attempts[-1].cause
    if runs and (ending := runs[-1].ending):
        return "Succeeded" if ending.is_true else "Superseded" if runs[-1].is_superseded else "Failed", runs[-1].verdict
    if runs or (is_latest and record.attempts):
        return "InProgress", ""
    return "Superseded" if record.attempts and record.attempts[0].edition.revision < index else "", ""


def _changes(old: Revision | None, new: Revision | None, *, is_first: bool) -> Json:
    """`changes` is None where the revision before has been pruned."""
    before, after = _objects(old), _objects(new)
    changed = sorted((x for x in before.keys() | after.keys() if before.get(x) != after.get(x)), key=order)
    pairs = [(_cause(before.get(each)), _cause(after.get(each))) for each in changed]
    of_placement = [each and each.master.meta.annotations.get(names.CHANGE_CAUSE) for each in (old, new)]
    causes = [now for was, now in (of_placement, *pairs) if now and now != was]
    changes = [
        {"action": "update" if x in before and x in after else "create" if x in after else "delete"}
        | {"kind": x.kind, "namespace": x.namespace, "name": x.name}
        for x in changed
    ]
    return {"changes": changes if new and (old or is_first) else None, "changeCause": next(iter(causes), "")}


def _objects(revision: Revision | None) -> dict[ObjectId, Json]:
    return {ObjectId.of(each)._replace(version=""): each for each in revision.manifests()} if revision else {}


def _cause(obj: Json | None) -> str | None:
    annotations = (obj or {}).get("metadata", {}).get("annotations")
    return annotations.get(names.CHANGE_CAUSE) if isinstance(annotations, dict) else None

"""The plan: the fleet at rest without the edits, compared with the fleet at rest with them. Pure.

So a rollout that is under way is no part of a plan, and a second plan finds nothing as soon as the apply is done.
"""

from collections import defaultdict
from collections.abc import Iterator

import orjson

from fleet.api import kinds
from fleet.api.meta import Json, Key, Meta, ObjectId
from fleet.api.wording import listed
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import parent_of
from fleet.planning.capture import INPUTS, is_among
from fleet.planning.contents import ANY_CLUSTER, Contents, Delivered, Labels, Side
from fleet.planning.differences import object_change, object_changes
from fleet.planning.digests import may_hold_secrets
from fleet.planning.edits import Edit, Edits
from fleet.planning.hub_copy import HubCopy
from fleet.planning.scheduling import Landing, Scheduling

_NOTHING = Delivered({})


def make_plan(hub_copy: HubCopy, edits: Edits) -> Json:
    """What `fleetctl plan -o json` prints."""
    planner = _Planner(hub_copy, edits)
    placements = list(filter(None, map(planner.placement, planner.keys)))
    hub = [
        object_change(id_, edit.before, edit.after, fields=is_among(id_, INPUTS) and not may_hold_secrets(id_))
        for id_, edit in sorted(edits.changes.items(), key=lambda item: item[0])
        if edit.document or (edit.after is None and _is_preferred(id_, hub_copy))
    ]
    unreadable = [f"Left out, as they could not be listed: {', '.join(hub_copy.unreadable)}."] * bool(
        hub_copy.unreadable
    )
    return {"changed": bool(hub), "placements": placements, "hub": hub, "notes": edits.notes + unreadable}


def _is_preferred(id_: ObjectId, hub_copy: HubCopy) -> bool:
    return is_among(id_, INPUTS) or hub_copy.catalog.preferred[id_.group, id_.kind].version == id_.version


def _id_of(placement: Key) -> ObjectId:
    return ObjectId.of(kinds.family_of(placement.namespace).placement.new(placement))


class _Planner:
    def __init__(self, hub_copy: HubCopy, edits: Edits) -> None:
        self._edits = edits
        self._before, self._after = Side(hub_copy, hub_copy.objects), Side(hub_copy, edits.applied_to(hub_copy))
        self.keys = sorted({*self._before.placements, *self._after.placements})
        self._was, self._will_be = self._schedule(hub_copy, edits)
        self._relabelled = {
            name for name, labels in self._after.labels.items() if labels != self._before.labels.get(name)
        }
        self._holders: dict[ObjectId, list[Key]] = defaultdict(list)
        for key in self._will_be:
            for id_ in contents.revision.placed if (contents := self._after.contents(key)) else ():
                self._holders[id_].append(key)

    def _schedule(self, hub_copy: HubCopy, edits: Edits) -> tuple[dict[Key, Landing], dict[Key, Landing]]:
        """While a placement's selectors are invalid, the hub does not take its policy up."""
        invalid, still_invalid = (set(map(_id_of, side.invalid_placements())) for side in (self._before, self._after))
        scheduled = {_id_of(parent_of(Meta.of(obj))) for obj in hub_copy.bookkeeping} if invalid else set()
        scheduling = Scheduling(hub_copy, invalid - scheduled)
        was = scheduling.settle(self._before.namespaces_of)
        changes = {id_: Edit(id_, hub_copy.objects[id_], hub_copy.objects[id_]) for id_ in invalid} | edits.changes
        deleted = scheduling.edit(edit for id_, edit in changes.items() if id_ not in still_invalid)
        return was, scheduling.settle(self._after.namespaces_of, deleted)

    def placement(self, key: Key) -> Json | None:
        """None if the placement is unaffected, and the manifests do not ask about it or it has no problem."""
        id_ = _id_of(key)
        was, will_be = self._was.get(key, Landing()), self._will_be.get(key, Landing())
        old, new = self._before.contents(key), self._after.contents(key)
        problems = list(self._problems(key, new, will_be))
        if new and new.selection.invalid:  # The hub makes no revision, so clusters keep the last one.
            new = old
        placement = self._after.placements.get(key) or self._before.placements[key]
        abandons = new is None and placement.abandons
        clusters = was.clusters ^ will_be.clusters
        same = old and new and old.signature == new.signature
        clusters |= (was.clusters & self._relabelled) if same else was.clusters
        changes = _Changes(old, new)
        for cluster in sorted(clusters - self._edits.lost_clusters) if not abandons else ():
            changes.add(cluster, had=cluster in was.clusters, gets=cluster in will_be.clusters)
        edited = id_ in self._edits.changes
        affected = edited or changes.groups or changes.failures or was.clusters != will_be.clusters
        newly_short = will_be.shortfall and not was.shortfall
        if not (affected or newly_short or (problems and (id_ in self._edits.named or not same))):
            return None
        action = "delete" if key not in self._after.placements else "update" if old else "create"
        return {
            "name": key.name,
            "namespace": key.namespace,
            "kind": id_.kind,
            "action": action if edited else "none",
            "added": sorted(will_be.clusters - was.clusters),
            "removed": sorted(was.clusters - will_be.clusters),
            "kept": len(was.clusters & will_be.clusters),
            "changes": list(changes.groups.values()),
            "problems": problems + changes.problems(),
            "notes": _notes(placement, abandons, bool(changes.groups)),
        }

    def _problems(self, key: Key, contents: Contents | None, landing: Landing) -> Iterator[str]:
        if contents is None:
            return
        if contents.selection.invalid:
            yield f"The selectors are invalid: {contents.selection.invalid}."
        elif contents.selection.unmatched:
            yield f"Nothing matches {', '.join(contents.selection.unmatched)}."
        if landing.shortfall:
            yield landing.shortfall
        rivals = {other: id_ for id_ in sorted(contents.revision.placed, reverse=True) for other in self._holders[id_]}
        for other, id_ in sorted(rivals.items()):
            applies = not any(self._after.placements[each].apply_strategy.reports_diff for each in (key, other))
            if other != key and applies and (shared := landing.clusters & self._will_be[other].clusters):
                yield f"{other} also places {id_} on {min(shared)}, and only one placement can own it."


class _Changes:
    """One placement's changes, with the clusters that get the same put together."""

    def __init__(self, old: Contents | None, new: Contents | None) -> None:
        self._old, self._new = old, new
        self.groups: dict[bytes, Json] = {}
        self.failures: dict[str, list[str]] = defaultdict(list)
        self._known: dict[tuple[Labels | None, Labels | None, str], tuple[list[Json], bytes, str]] = {}

    def add(self, cluster: str, *, had: bool, gets: bool) -> None:
        before = self._old.labels_of(cluster) if had and self._old else None
        after = self._new.labels_of(cluster) if gets and self._new else None
        objects, text, failure = self._compare(before, after, ANY_CLUSTER)
        if failure or ANY_CLUSTER.encode() in text:
            objects, text, failure = self._compare(before, after, cluster)
        if failure:
            self.failures[failure.replace(f" for {cluster}", "", 1)].append(cluster)
        elif objects:
            self.groups.setdefault(text, {"clusters": [], "objects": objects})["clusters"].append(cluster)

    def _compare(self, before: Labels | None, after: Labels | None, cluster: str) -> tuple[list[Json], bytes, str]:
        if (before, after, cluster) not in self._known:
            old = self._old.delivered(before, cluster) if self._old and before is not None else _NOTHING
            new = self._new.delivered(after, cluster) if self._new and after is not None else _NOTHING
            objects = object_changes(old.objects, new.objects)
            self._known[before, after, cluster] = objects, orjson.dumps(objects), new.failure
        return self._known[before, after, cluster]

    def problems(self) -> list[str]:
        return [
            f"Nothing can be delivered to {listed(clusters, 1)}: {failure}."
            for failure, clusters in self.failures.items()
        ]


def _notes(placement: Placement, abandons: bool, has_changes: bool) -> list[str]:
    notes = {
        "Its objects stay on the clusters, because its propagationPolicy is Abandon.": abandons,
        "Its strategy is External, so the changes wait for a staged update run.": has_changes and placement.external,
        "It only reports differences, so nothing is written.": has_changes and placement.apply_strategy.reports_diff,
    }
    return [note for note, applies in notes.items() if applies]

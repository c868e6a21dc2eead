"""The plan: the fleet at rest without the edits, compared with the fleet at rest with them. Pure.

So a rollout that is under way is no part of a plan, and a second plan finds nothing as soon as the apply is done.
What a placement gains, loses and changes is what the hub decides. Its holds say which part of that has to wait.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

import orjson

from fleet.api.meta import Json, Key, ObjectId
from fleet.api.wording import listed
from fleet.descheduling.moves import Move
from fleet.insight.selected import left_out_rows
from fleet.model.views.placement import Placement
from fleet.model.views.shares import workload_id
from fleet.planning.contents import ANY_CLUSTER, Contents, Delivered, Labels, Side
from fleet.planning.differences import object_change, object_changes
from fleet.planning.digests import may_hold_secrets
from fleet.planning.edits import Edits
from fleet.planning.hub_copy import HubCopy
from fleet.planning.inputs import INPUTS, id_of_placement, is_among
from fleet.planning.settling import Landing, landings
from fleet.planning.sharing import Sharing

_NOTHING = Delivered({})
_ONE_NAMESPACE = (
    "You may not list the clusters, so this shows changes to objects on the present clusters. "
    "It leaves out scheduling, quota, holds, and overrides that depend on a cluster's labels."
)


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
    if hub_copy.only_namespace:
        unreadable = [_ONE_NAMESPACE]
    return {"changed": bool(hub), "placements": placements, "hub": hub, "notes": edits.notes + unreadable}


def _is_preferred(id_: ObjectId, hub_copy: HubCopy) -> bool:
    return is_among(id_, INPUTS) or hub_copy.catalog.preferred[id_.group, id_.kind].version == id_.version


class _Planner:
    def __init__(self, hub_copy: HubCopy, edits: Edits) -> None:
        self._edits = edits
        self._before = Side(hub_copy, hub_copy.objects)
        self._after = Side(hub_copy, edits.applied_to(hub_copy), self._before)
        self.keys = sorted({*self._before.placements, *self._after.placements})
        self._was, self._will_be = landings(hub_copy, edits, self._before, self._after)
        self._sharing = Sharing(self._before, self._after, self._will_be)
        self._relabelled = {
            name for name, labels in self._after.labels.items() if labels != self._before.labels.get(name)
        }
        self._holders: dict[ObjectId, list[Key]] = defaultdict(list)
        for key in self._will_be:
            for id_ in contents.revision.placed if (contents := self._after.contents(key)) else ():
                self._holders[id_].append(key)

    def placement(self, key: Key) -> Json | None:
        """None if the placement is unaffected, and the manifests do not ask about it or it has no problem or hold."""
        id_ = id_of_placement(key)
        was, will_be = self._was.get(key, Landing()), self._will_be.get(key, Landing())
        old, new = self._before.contents(key), self._after.contents(key)
        problems = list(self._problems(key, new, will_be))
        left_out = new.selection.left_out if new else {}
        new = self._after.lasting_contents(key)
        placement = self._after.placements.get(key) or self._before.placements[key]
        abandons = new is None and placement.abandons
        clusters = was.clusters ^ will_be.clusters
        same = old and new and old.signature == new.signature
        clusters |= (was.clusters & self._relabelled) if same else was.clusters
        changes = _Changes(key, old, new, self._sharing)
        for cluster in sorted(clusters - self._edits.lost_clusters) if not abandons else ():
            changes.add(cluster, had=cluster in was.clusters, gets=cluster in will_be.clusters)
        edited = id_ in self._edits.changes
        affected = edited or changes.groups or changes.failures or was.clusters != will_be.clusters
        newly_short = will_be.shortfall and not was.shortfall
        stuck = [_why_stuck(each) for source, each in sorted(will_be.stuck.items()) if source not in was.stuck]
        shares = list(_share_changes(was, will_be)) if new else []
        paced = will_be.moves or stuck or will_be.holds != was.holds or shares or will_be.displacements
        asked = (problems or will_be.holds) and (
            id_ in self._edits.named or not same or will_be.undividable != was.undividable
        )
        if not (affected or newly_short or paced or asked or left_out.keys() & self._edits.changes.keys()):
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
            "moves": [_move_to_wire(each) for each in will_be.moves],
            "shares": shares,
            "preemptions": [
                {"by": str(each.preemptor), "victim": str(each.victim), "cluster": each.cluster}
                for each in will_be.displacements
            ],
            "holds": [each.to_wire() for each in will_be.holds],
            "problems": problems + changes.problems() + stuck,
            "leftOut": left_out_rows(left_out),
            "notes": _notes(placement, abandons, bool(changes.groups), action == "delete") + _ended_holds(was, will_be),
        }

    def _problems(self, key: Key, contents: Contents | None, landing: Landing) -> Iterator[str]:
        if contents is None:
            return
        if contents.selection.invalid:
            yield f"The selectors are invalid: {contents.selection.invalid}."
        elif contents.selection.unmatched:
            yield f"Nothing matches {', '.join(contents.selection.unmatched)}."
        if contents.selection.incomplete:
            yield f"No revision is made while {contents.selection.incomplete}."
        if landing.shortfall:
            yield landing.shortfall
        if landing.undividable:
            yield f"The replicas stay as they are: {landing.undividable}."
        rivals = {other for id_ in contents.revision.placed for other in self._holders[id_]} - {key}
        for other in sorted(rivals):
            theirs, shared = self._after.contents(other), landing.clusters & self._will_be[other].clusters
            if theirs and not (contents.compares or theirs.compares) and (clash := _clash(contents, theirs, shared)):
                yield f"{other} also places {clash}, with different content, and only one placement can own it."


def _clash(ours: Contents, theirs: Contents, clusters: frozenset[str]) -> str:
    """Objects with equal content are shared."""
    for cluster in sorted(clusters):
        mine, other = (each.delivered(each.labels_of(cluster)).objects for each in (ours, theirs))
        if differing := [id_ for id_ in mine.keys() & other.keys() if mine[id_] != other[id_]]:
            return f"{min(differing)} on {cluster}"
    return ""


class _Changes:
    """One placement's changes, with the clusters that get the same put together."""

    def __init__(self, key: Key, old: Contents | None, new: Contents | None, sharing: Sharing) -> None:
        self._key, self._old, self._new, self._sharing = key, old, new, sharing
        self.groups: dict[bytes, Json] = {}
        self.failures: dict[str, list[str]] = defaultdict(list)
        self._known: dict[Hashable, tuple[list[Json], bytes, str]] = {}
        self._claimed: dict[Hashable, dict[ObjectId, Json]] = {}

    def add(self, cluster: str, *, had: bool, gets: bool) -> None:
        before = self._old.labels_of(cluster) if had and self._old else None
        after = self._new.labels_of(cluster) if gets and self._new else None
        objects, text, failure = self._compare(before, after, ANY_CLUSTER, cluster)
        if failure or ANY_CLUSTER.encode() in text:
            objects, text, failure = self._compare(before, after, cluster, cluster)
        if failure:
            self.failures[failure.replace(f" for {cluster}", "", 1)].append(cluster)
        elif objects:
            self.groups.setdefault(text, {"clusters": [], "objects": objects})["clusters"].append(cluster)

    def _compare(
        self, before: Labels | None, after: Labels | None, name: str, cluster: str
    ) -> tuple[list[Json], bytes, str]:
        """`name` stands for the cluster's in overrides."""
        old = self._old.delivered(before, name) if self._old and before is not None else _NOTHING
        new = self._new.delivered(after, name) if self._new and after is not None else _NOTHING
        if (rendering := (before, after, name)) not in self._claimed:
            self._claimed[rendering] = {
                id_: obj
                for id_, obj in old.objects.items()
                if id_ not in new.objects and self._sharing.is_claimed(self._key, id_, obj)
            }
        wanted = {
            id_: stay
            for id_, manifest in self._claimed[rendering].items()
            if (stay := self._sharing.stay(self._key, id_, manifest, cluster))
        }
        if (case := (rendering, *wanted.items())) not in self._known:
            compares = bool(self._old and self._old.compares)
            objects = object_changes(old.objects, new.objects, compares=compares, wanted=wanted)
            self._known[case] = objects, orjson.dumps(objects), new.failure
        return self._known[case]

    def problems(self) -> list[str]:
        return [
            f"Nothing can be delivered to {listed(clusters, 1)}: {failure}."
            for failure, clusters in self.failures.items()
        ]


def _share_changes(was: Landing, will_be: Landing) -> Iterator[Json]:
    """A number is None where the cluster has no share."""
    old, new = ({(x.workload, name): x for name, all_ in each.shares.items() for x in all_} for each in (was, will_be))
    for workload, cluster in sorted(old.keys() | new.keys()):
        before, after = old.get((workload, cluster)), new.get((workload, cluster))
        if before != after:
            numbers = {"before": before and before.replicas, "after": after and after.replicas}
            yield {"workload": str(workload_id(workload)), "cluster": cluster} | numbers


def _move_to_wire(move: Move) -> Json:
    return {"from": move.source, "to": move.target, "trigger": move.trigger.value, "policy": move.policy}


def _why_stuck(move: Move) -> str:
    return f"The policy {move.policy} cannot move it off {move.source} ({move.trigger}): {move.message}."


def _ended_holds(was: Landing, will_be: Landing) -> list[str]:
    """An edit that only lifts a hold changes nothing else in the plan, yet sets a change going."""
    remaining = {(hold.action, cluster) for hold in will_be.holds for cluster in hold.clusters}
    return [
        f"No longer held on {listed(clusters)}: {hold.action} ({hold.reason})."
        for hold in was.holds
        if (clusters := [each for each in hold.clusters if (hold.action, each) not in remaining])
    ]


def _notes(placement: Placement, abandons: bool, has_changes: bool, deleted: bool) -> list[str]:
    is_staged = has_changes and not deleted
    notes = {
        "Its objects stay on the clusters, because its propagationPolicy is Abandon.": abandons,
        "Its strategy is External, so the changes wait for a staged update run.": is_staged and placement.is_manual,
        "Its pipeline takes the changes through its stages.": is_staged and placement.pipeline is not None,
        "It only reports differences, so nothing is written.": has_changes and placement.apply_strategy.reports_diff,
    }
    return [note for note, applies in notes.items() if applies]

"""Works out each part of the page's state from the fleet's, with the rows that `fleetctl get` prints."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from fleet.api.meta import Json, Key
from fleet.api.times import format_time
from fleet.dashboard.cells import Cells, shown_state
from fleet.insight import moves, rows
from fleet.insight.confirming import removal_of
from fleet.insight.explain import explain
from fleet.insight.kept import kept_on
from fleet.insight.run_report import report
from fleet.insight.status import status_of
from fleet.insight.steering import latest_digest
from fleet.insight.tenants import tenant_rows
from fleet.insight.windows import window_rows
from fleet.model.state import FleetState
from fleet.model.views.cluster import MemberCluster
from fleet.model.views.packed import Packed
from fleet.model.views.placement import Placement
from fleet.model.views.run import AFTER, RUN_UID, Approval, Run, request_name
from fleet.scheduler import tables
from fleet.scheduler.amounts import UNIT, show


class Board:
    def __init__(self, fleet: FleetState) -> None:
        self.fleet, self.cells = fleet, Cells(fleet)
        self._placement_rows: dict[Key, tuple[Placement, Json]] = {}
        self._ended_runs: dict[str, tuple[Run, Json]] = {}
        self._kept_on: dict[str, list[Json]] = {}
        fleet.clusters.on_change(self._note_kept)
        for cluster in fleet.clusters.values():
            self._note_kept(None, cluster)
        view = fleet.scheduler_view
        self.parts: dict[str, Callable[[float], Json]] = {
            "clusters": lambda now: _by_name(rows.cluster_rows(fleet, now)),
            "placements": lambda _: self._placements(),
            "grid": self.cells.rows,
            "capacity": lambda _: self._capacity(),
            "runs": lambda _: self._runs(),
            "gangs": lambda _: _by_name(tables.gang_rows(view)),
            "groups": lambda _: _by_name(tables.group_rows(view)),
            "reservations": lambda now: _by_name(tables.reservation_rows(view, now)),
            "moves": lambda _: {"rows": moves.move_rows(fleet), "warnings": list(moves.move_warnings(fleet))},
            "kept": lambda _: dict(self._kept_on),
            "windows": lambda now: _by_name(window_rows(fleet, now)),
            "tenants": lambda _: _by_name(tenant_rows(fleet)),
        }

    def placement(self, key: Key, now: float, *, explained: bool) -> Json:
        """What `status` and `explain` say. Clusters are keyed, so that a change to one is sent alone."""
        if (placement := self.fleet.placements.get(key)) is None:
            return {"key": str(key), "missing": True}
        status = status_of(self.fleet, key, now)
        copies = (each | {"state": shown_state(each)} for each in status["clusters"])
        status["clusters"] = {each["binding"] or each["cluster"]: each for each in copies}
        status["states"] = dict(Counter(each["state"] for each in status["clusters"].values()))
        status |= self._steering(placement)
        return status | {"key": str(key), "explanation": self._explanation(key, now) if explained else None}

    def _steering(self, placement: Placement) -> Json:
        """What an operator needs to step in."""
        record, safe = placement.rollout, placement.rollout.safe
        attempts = [
            {"revision": x.edition.revision, "outcome": x.outcome.value, "cause": x.cause, "time": format_time(x.time)}
            for x in reversed(record.attempts)
        ]
        return {
            "uid": placement.meta.uid,
            "digest": latest_digest(self.fleet, placement),
            "steerable": not (placement.is_manual or placement.meta.terminating),
            "rejected": record.rejected,
            "safeRevision": safe and safe.edition.revision,
            "attempts": attempts,
            "holds": [each.to_wire() | {"words": each.in_words} for each in placement.holds],
            "removal": removal_of(placement).token,
            "dependsOn": list(map(str, placement.depends_on)),
            "neededBy": sorted(str(each.meta.key) for each in self.fleet.dependents_of[placement.meta.key]),
        }

    def _note_kept(self, old: MemberCluster | None, new: MemberCluster | None) -> None:
        """As each cluster changes, since a status is costly to unpack."""
        if (cluster := new or old) is None:
            return
        if found := kept_on(new) if new else []:
            self._kept_on[cluster.meta.name] = found
        else:
            self._kept_on.pop(cluster.meta.name, None)

    def _explanation(self, key: Key, now: float) -> Json:
        answer = explain(self.fleet, key, now)
        groups = {
            f"{group['chosen']} {group['cause']} {group['summary']}": group
            | {"position": position, "clusters": {each["name"]: _reasons(each) for each in group["clusters"]}}
            for position, group in enumerate(answer["groups"])
        }
        return {"scheduling": answer["scheduling"], "groups": groups}

    def _placements(self) -> Json:
        """A row is kept until its placement changes, for a status can be a megabyte to unpack."""
        known, self._placement_rows = self._placement_rows, {}
        for each in self.fleet.placements.values():
            kept = known.get(each.meta.key)
            self._placement_rows[each.meta.key] = kept if kept and kept[0] is each else (each, _placement_row(each))
        return {str(key): row for key, (_, row) in self._placement_rows.items()}

    def _capacity(self) -> Json:
        by_cluster: Json = defaultdict(dict)
        for cluster, resource, amounts in tables.capacity_amounts(self.fleet.scheduler_view):
            by_cluster[cluster][resource] = _room(resource, amounts)
        return dict(by_cluster)

    def _runs(self) -> Json:
        known, self._ended_runs, reports = self._ended_runs, {}, {}
        requests = self.fleet.approvals.values()
        for run in self.fleet.runs.values():
            key = str(run.meta.key)
            reports[key] = known[key][1] if key in known and known[key][0] is run else self._run(run, requests)
            if reports[key]["ended"]:
                self._ended_runs[key] = run, reports[key]
        return reports

    def _run(self, run: Run, requests: Collection[Approval]) -> Json:
        meta = run.meta
        try:
            progress = report(
                run, {each.cluster: each for each in self.fleet.bindings_of[run.placement] if each.is_selected}
            )
        except ValueError:
            # The schema admits times and numbers that Python does not, and one run must not end the page for all.
            progress = report(
                replace(run, ending=None, progress=None, status=Packed({})), {}, "Its status cannot be read"
            )
        ended = progress["phase"] in ("Succeeded", "Failed", "Superseded")
        approvals = [
            {"request": each.meta.name, "uid": each.meta.uid, "stage": each.stage, "after": _follows_stage(run, each)}
            for each in requests
            if Key(each.meta.namespace, each.run) == meta.key
            and each.meta.annotations.get(RUN_UID, meta.uid) == meta.uid
            and not (each.granted or ended)
        ]
        return progress | {"created": meta.created, "ended": ended, "approvals": approvals}


def _placement_row(placement: Placement) -> Json:
    return rows.placement_row(placement) | {"paused": placement.is_paused}


def _room(resource: str, amounts: dict[str, int]) -> Json:
    """Each amount with the exact text that the scheduler's messages have for it."""
    other = amounts["allocatable"] - amounts["placed"] - amounts["reserved"] - amounts["free"]
    return {x: {"size": each / UNIT, "text": show(resource, each)} for x, each in (amounts | {"other": other}).items()}


def _follows_stage(run: Run, request: Approval) -> bool:
    return request.meta.name == request_name(run.meta.name, AFTER, request.stage)


def _by_name(listed: list[Json]) -> Json:
    return {row["name"]: row for row in listed}


def _reasons(cluster: Json) -> Json:
    return {"reason": cluster["reason"], "scores": cluster["scores"]}

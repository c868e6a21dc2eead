"""Works out each part of the page's state from a picture, with the rows that `fleetctl get` prints."""

from collections import defaultdict
from collections.abc import Callable

from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED
from fleet.api.meta import Json, Key
from fleet.dashboard.cells import Cells
from fleet.hub.staged.views import RUN_UID, Approval
from fleet.hub.views.placement import Placement
from fleet.insight import moves, rows
from fleet.insight.delivery import status_of
from fleet.insight.explain import explain
from fleet.insight.picture import Picture
from fleet.insight.run_report import report
from fleet.runtime.informer import Whole
from fleet.scheduler import tables
from fleet.scheduler.amounts import UNIT


class Board:
    def __init__(self, picture: Picture) -> None:
        self.picture, self.cells = picture, Cells(picture)
        self._placement_rows: dict[Key, tuple[Placement, Json]] = {}
        self._ended_runs: dict[str, tuple[Whole, Json]] = {}
        view = picture.mirror.view
        self.parts: dict[str, Callable[[float], Json]] = {
            "clusters": lambda now: _by_name(rows.cluster_rows(picture, now)),
            "placements": lambda _: self._placements(),
            "grid": self.cells.rows,
            "capacity": lambda _: self._capacity(),
            "runs": lambda _: self._runs(),
            "gangs": lambda _: _by_name(tables.gang_rows(view)),
            "groups": lambda _: _by_name(tables.group_rows(view)),
            "reservations": lambda now: _by_name(tables.reservation_rows(view, now)),
            "moves": lambda _: {"rows": moves.move_rows(picture), "warnings": list(moves.move_warnings(picture))},
        }

    def placement(self, key: Key, now: float, *, explained: bool) -> Json:
        """What `status` and `explain` say. Clusters are keyed, so that a change to one is sent alone."""
        if self.picture.placements.get(key) is None:
            return {"key": str(key), "missing": True}
        status = status_of(self.picture, key, now)
        status["clusters"] = {each["binding"] or each["cluster"]: each for each in status["clusters"]}
        return status | {"key": str(key), "explanation": self._explanation(key, now) if explained else None}

    def _explanation(self, key: Key, now: float) -> Json:
        answer = explain(self.picture, key, now)
        groups = {
            f"{group['chosen']} {group['cause']} {group['summary']}": group
            | {"position": position, "clusters": {each["name"]: _reasons(each) for each in group["clusters"]}}
            for position, group in enumerate(answer["groups"])
        }
        return {"scheduling": answer["scheduling"], "groups": groups}

    def _placements(self) -> Json:
        """A row is kept until its placement changes, for a status can be a megabyte to unpack."""
        known, self._placement_rows = self._placement_rows, {}
        for each in self.picture.placements.values():
            kept = known.get(each.meta.key)
            self._placement_rows[each.meta.key] = kept if kept and kept[0] is each else (each, rows.placement_row(each))
        return {str(key): row for key, (_, row) in self._placement_rows.items()}

    def _capacity(self) -> Json:
        by_cluster: Json = defaultdict(dict)
        for cluster, resource, amounts in tables.capacity_amounts(self.picture.mirror.view):
            by_cluster[cluster][resource] = {column: amount / UNIT for column, amount in amounts.items()}
        return dict(by_cluster)

    def _runs(self) -> Json:
        known, self._ended_runs, reports = self._ended_runs, {}, {}
        for family in (CLUSTER_SCOPED, NAMESPACED):
            requests = [Approval.of(each.body) for each in self.picture.cache(family.approval).values()]
            for run in self.picture.cache(family.run).values():
                key = str(run.meta.key)
                reports[key] = known[key][1] if key in known and known[key][0] is run else self._run(run, requests)
                if reports[key]["ended"]:
                    self._ended_runs[key] = run, reports[key]
        return reports

    def _run(self, run: Whole, requests: list[Approval]) -> Json:
        meta = run.meta
        bindings = self.picture.bindings_of[Key(meta.namespace, run.spec["placementName"])]
        try:
            progress = report(run.body, {each.cluster: each for each in bindings if each.is_selected})
        except ValueError:
            # The schema admits times and numbers that Python does not, and one run must not end the page for all.
            progress = report(run.body | {"status": None}, {}, "Its status cannot be read")
        ended = progress["phase"] in ("Succeeded", "Failed")
        approvals = [
            {"request": each.meta.name, "uid": each.meta.uid, "stage": each.stage}
            for each in requests
            if Key(each.meta.namespace, each.run) == meta.key
            and each.meta.annotations.get(RUN_UID, meta.uid) == meta.uid
            and not (each.granted or ended)
        ]
        return progress | {"created": meta.created, "ended": ended, "approvals": approvals}


def _by_name(listed: list[Json]) -> Json:
    return {row["name"]: row for row in listed}


def _reasons(cluster: Json) -> Json:
    return {"reason": cluster["reason"], "scores": cluster["scores"]}

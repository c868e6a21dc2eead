"""Collects what the members say of a placement's workloads."""

from collections import defaultdict

from fleet.api.meta import ObjectId
from fleet.model.health import has_answered
from fleet.model.replicas.summing import Report
from fleet.model.replicas.totals import current_digests
from fleet.model.state import FleetState
from fleet.model.status import rollout
from fleet.model.status.facts import Snapshotted, read_facts
from fleet.model.status.ready import has_latest_release
from fleet.model.views.placement import Placement


class Reports:
    def __init__(self, fleet: FleetState, placement: Placement, now: float) -> None:
        facts = read_facts(fleet, placement, Snapshotted(placement.meta.generation), (), now)
        revision, divides = facts.revision, placement.division is not None
        self.digests = (
            dict(zip(revision.ids, current_digests(revision, divides=divides), strict=True)) if revision else {}
        )
        """Of each selected object, as it is being rolled out."""
        self.failure = rejected[1] if (rejected := rollout.rejection(facts)) else ""
        self._reports: dict[ObjectId, list[Report]] = defaultdict(list)
        self._behind: list[str] = []
        is_settled = facts.scheduled is not None and not (rollout.scaling(facts) or rollout.undividable(facts))
        given_up = {cluster for cluster, back in placement.rollout.division.failed_over if not back}
        for binding in (each for each in facts.bindings if not each.meta.terminating and each.cluster not in given_up):
            is_current = is_settled and has_latest_release(facts, binding) and has_answered(binding)
            if binding.is_selected and not is_current:
                self._behind.append(binding.cluster)
            works = (
                () if binding.cluster in facts.silent_clusters else fleet.works_of[placement.meta.key, binding.cluster]
            )
            for work in (each for each in works if each.mirrored and not each.envelope):
                for identifier, status in work.mirrored.unpack() if work.mirrored else ():
                    is_observed = status.get("observedGeneration", identifier.get("generation")) == identifier.get(
                        "generation"
                    )
                    is_fresh = is_current and is_observed and work.fresh("Applied") is not None
                    report = Report(binding.cluster, status, is_fresh, bool(identifier.get("available")))
                    self._reports[ObjectId.from_wire(identifier)].append(report)
            # A member that refuses an object, or has yet to be asked for its status, reports none for it.
            if binding.is_selected and not (binding.has("Applied") and works and all(each.mirrored for each in works)):
                self._behind.append(binding.cluster)

    def on(self, id_: ObjectId, digest: str) -> tuple[list[Report], list[str], str]:
        """The arguments of `summed_status`, for an object that has this digest on the hub."""
        reports = self._reports[id_]
        if digest == self.digests.get(id_):
            return reports, self._behind, self.failure
        return [each._replace(is_current=False) for each in reports], self._behind, ""

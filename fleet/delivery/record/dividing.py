"""Remembers which clusters have lost their shares, and whether the replicas are being balanced again."""

import math

from fleet.delivery.shares.division import Division
from fleet.delivery.state import PlacementState
from fleet.model.views.shares import DivisionRecord, replicas_in


def advance(state: PlacementState) -> tuple[DivisionRecord, float | None]:
    if state.placement is None or (policy := state.placement.division) is None:
        return DivisionRecord(), None
    record, away = state.record.division, _failed_over(state)
    patience = math.inf if policy.failback_after is None else policy.failback_after
    due = {cluster: since + patience for cluster, since in away.items() if since}
    staying = tuple(sorted(each for each in away.items() if due.get(each[0], math.inf) > state.now))
    if staying != record.failed_over:
        return record._replace(failed_over=staying, rebalancing=record.rebalancing or len(staying) < len(away)), None
    division = state.derived(Division)
    times = [each for each in (*due.values(), division.look_again_at or math.inf) if each < math.inf]
    # Once the receivers have grown, the rest follows as from any other surplus.
    rebalancing = record.rebalancing and not division.problem and not _has_grown(state, division)
    problem = division.problem if state.fulfilled is not None else record.problem
    return record._replace(rebalancing=rebalancing, problem=problem), min(times, default=None)


def start_rebalancing(record: DivisionRecord) -> DivisionRecord:
    """A cluster that is still away gets nothing back."""
    return record._replace(failed_over=tuple(each for each in record.failed_over if not each[1]), rebalancing=True)


def _failed_over(state: PlacementState) -> dict[str, float]:
    known = dict(state.record.division.failed_over)
    return {
        copy.cluster: 0.0 if copy.silent else known.get(copy.cluster) or float(int(state.now))
        for copy in state.copies
        if copy.is_selected and (copy.cluster in known or (copy.silent and copy.cluster in state.dead))
    }


def _has_grown(state: PlacementState, division: Division) -> bool:
    return not state.running or (
        division.is_worked_out()
        and all(
            (replicas_in(copy.shares, share.workload) or 0) >= share.replicas
            for copy in state.running
            for share in division.permitted(copy)
        )
    )

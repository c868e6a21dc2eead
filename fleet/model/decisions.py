"""The clusters that are published for other tools, which delete what they deployed on any that is missing. Pure."""

from collections.abc import Collection, Mapping, Sequence
from itertools import count

from fleet.model.state import FleetState
from fleet.model.views.placement import Placement

_SLICE_SIZE = 100


def clusters_to_publish(fleet: FleetState, placement: Placement, published: Collection[str]) -> list[str] | None:
    """None while there is nothing sure to say. A cluster that is being left stays until its copy has gone."""
    key, policy = placement.meta.key, fleet.latest_policy(placement.meta.key)
    staying = (
        x
        for x in fleet.bindings_of[key]
        if x.is_selected or x.awaits_decision or (x.has_run and not x.meta.terminating)
    )
    clusters = {each.cluster for each in staying if fleet.is_member(each.cluster)}
    is_decided = policy is not None and policy.placement_generation >= placement.meta.generation and policy.verdict
    # Between an eviction and its replacement the placement is short of clusters, and nobody has decided that.
    is_short = policy is not None and len(clusters) < (1 if policy.wanted is None else policy.wanted)
    is_filling = is_short and policy is not None and policy.verdict is not None and policy.verdict.is_true
    if not is_decided or is_filling or (is_short and not clusters):
        clusters |= set(published)
    return sorted(clusters) if clusters or (is_decided and not is_short) else None


def sliced(clusters: Sequence[str], before: Mapping[int, Sequence[str]]) -> dict[int, list[str]]:
    """By index. No cluster changes its slice, or a reader could miss it between two writes."""
    wanted = set(clusters)
    slices = {index: [each for each in names if each in wanted] for index, names in before.items()}
    waiting = sorted(wanted.difference(*slices.values()))
    for index in count():
        names = slices.setdefault(index, [])
        room = max(0, _SLICE_SIZE - len(names))
        slices[index], waiting = sorted(names + waiting[:room]), waiting[room:]
        if not waiting:
            break
    return {index: names for index, names in slices.items() if names or not index}

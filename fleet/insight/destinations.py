"""Where the placements on a cluster would go if it were drained. It changes the view that it is given."""

from collections.abc import Iterable
from dataclasses import replace

from fleet.api.meta import Key
from fleet.api.wording import listed
from fleet.model.state import FleetState
from fleet.model.views.cluster import CORDON
from fleet.scheduler.cycle import schedule
from fleet.scheduler.offline import remove_binding
from fleet.scheduler.outcome import summarize_refusals
from fleet.scheduler.policy import PICK_ALL


def destinations(
    fleet: FleetState, cluster: str, leaving: Iterable[Key], now: float
) -> dict[Key, tuple[list[str], str]]:
    """For each, the clusters that would take over, and that in words. They compete for room as on the hub."""
    view, found = fleet.scheduler_view, {}
    view.set_cluster(cluster, replace(view.clusters[cluster], taints=(*view.clusters[cluster].taints, CORDON)))
    for placement in sorted(filter(None, map(view.placements.get, leaving)), key=lambda each: each.rank):
        for binding in [each for each in view.bindings_of(placement.key) if each.cluster == cluster]:
            remove_binding(replace(binding, retention=None), view, now)
        others = sorted(each.cluster for each in view.bindings_of(placement.key) if not each.released)
        outcome = schedule(placement, view, now)
        view.apply(outcome.changes)
        if new := sorted(outcome.selected.keys() - others):
            found[placement.key] = new, f"it would go to {listed(new)}"
        elif others and fleet.placement(placement.key).division:
            found[placement.key] = others, f"its replicas would go to {listed(others)}"
        elif others and placement.policy.type == PICK_ALL:
            found[placement.key] = [], f"nothing would replace it, and it stays on {listed(others)}"
        else:
            why = summarize_refusals(outcome.framework) if outcome.framework else outcome.message
            found[placement.key] = [], f"it would have nowhere to go ({why.rstrip('.')})"
    return found

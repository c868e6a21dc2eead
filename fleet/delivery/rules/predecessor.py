"""A cluster's new binding waits until its old one is gone, since both would claim the same Works."""

from collections import Counter

from fleet.delivery.intents import Action, Granted, Hold, Intent
from fleet.delivery.state import PlacementState


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    if intent.action is Action.BIND and state.derived(_bindings_by_cluster)[intent.copy.cluster] > 1:
        return Hold("EarlierBindingRemains", "an earlier binding for this cluster is still being removed")
    return None


def _bindings_by_cluster(state: PlacementState) -> Counter[str]:
    return Counter(each.cluster for each in state.copies)

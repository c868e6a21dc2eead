"""On each cluster, a placement gets a release after those that it depends on, and leaves before them."""

from fleet.api.meta import Key
from fleet.delivery.copies import Copy
from fleet.delivery.intents import Action, Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.model.dependencies import cycle_from, cycle_in_words, depends_on, reached_from
from fleet.model.health import Health, health_of
from fleet.model.state import FleetState
from fleet.model.views.binding import Binding
from fleet.model.views.holds import WAITING_FOR_DEPENDENCY

STILL_NEEDED = "NeededByDependent"


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    if intent.action is Action.REMOVE:
        return _still_needed(intent, state)
    if intent.release is None or not (state.placement and state.placement.depends_on):
        return None
    if cycle := state.derived(_cycle):
        return Hold(WAITING_FOR_DEPENDENCY, cycle_in_words(cycle))
    why = _first_cause(state.fleet, state.key, intent.copy.cluster)
    return Hold(WAITING_FOR_DEPENDENCY, why) if why else None


def awaits_dependency(copy: Copy, state: PlacementState) -> bool:
    return bool(state.placement and state.placement.depends_on and _first_cause(state.fleet, state.key, copy.cluster))


def _first_cause(fleet: FleetState, key: Key, cluster: str) -> str:
    """Follows the chain for as long as a dependency that is not available lacks one of its own."""
    chain, edges = [key], depends_on(fleet)
    while lacking := next((each for each in edges(chain[-1]) if not _is_available(fleet, each, cluster)), None):
        if lacking in chain:
            return cycle_in_words([*chain[chain.index(lacking) :], lacking])
        chain.append(lacking)
    if len(chain) == 1:
        return ""
    if (cause := fleet.placements.get(chain[-1])) is None:
        state = "does not exist"
    elif cause.meta.terminating:
        state = "is being deleted"
    elif not any(each.is_selected for each in fleet.bindings_at[chain[-1], cluster]):
        state = "is not placed on that cluster"
    else:
        state = "is not available there"
    return f"it depends on {', which depends on '.join(map(str, chain[1:]))}, which {state}"


def _is_available(fleet: FleetState, key: Key, cluster: str) -> bool:
    """One that is on its way out does not count, or its removal would be put off by a dependent that came later."""
    placement = fleet.placements.get(key)
    is_staying = placement is not None and not placement.meta.terminating
    return is_staying and any(each.is_selected and _serves(each) for each in fleet.bindings_at[key, cluster])


def _serves(binding: Binding) -> bool:
    """A placement that only compares has installed nothing."""
    return health_of(binding, silent=False) is Health.SERVING and binding.fresh("DiffReported") is None


def _still_needed(intent: Intent, state: PlacementState) -> Hold | None:
    copy, fleet = intent.copy, state.fleet
    if (
        not copy.has_run
        or copy.silent
        or copy.cluster_left
        or (state.deleted and state.placement and state.placement.abandons)
    ):
        return None
    for dependent in state.derived(_dependents):
        if fleet.works_of[dependent, copy.cluster] or any(
            x.has_run for x in fleet.bindings_at[dependent, copy.cluster]
        ):
            return Hold(
                STILL_NEEDED, f"{dependent} depends on it and is still there; remove that, or edit its dependsOn"
            )
    return None


def _cycle(state: PlacementState) -> list[Key]:
    return cycle_from(state.key, depends_on(state.fleet))


def _dependents(state: PlacementState) -> list[Key]:
    """Without those on a cycle with it, which could never leave first."""
    dependents = {each.meta.key for each in state.fleet.dependents_of[state.key]}
    return sorted(dependents - reached_from(state.key, depends_on(state.fleet)).keys()) if dependents else []

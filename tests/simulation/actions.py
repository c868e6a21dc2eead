"""All that can happen in a step, with weights. An action takes the world and one of its placements."""

from typing import NamedTuple

from tests.simulation import accidents, faults, members, users
from tests.simulation.hub import delivery, placements, preemptions, records, scheduling, works

CONTROLLERS = {
    scheduling.schedule: 50,
    placements.plan_run: 15,
    delivery.deliver: 70,
    delivery.advance_run: 40,
    works.generate_works: 90,
    members.answer: 60,
    records.note_success: 20,
    preemptions.preempt: 10,
    placements.clean_up: 5,
}
EDITS = {
    users.release: 8,
    users.start_run: 2,
    users.edit_policy: 6,
    users.scale: 3,
    users.edit_limits: 2,
    users.edit_apply_strategy: 1,
    users.edit_budget: 2,
    users.mark: 3,
    users.unmark: 1,
    users.edit_dependency: 0,
    users.toggle_pause: 0,
    users.undo: 0,
    users.retry: 0,
    users.scale_replicas: 0,
    users.edit_weights: 0,
    users.delete_placement: 0.3,
    accidents.mistype_affinity: 0.5,
    accidents.drop_objects: 1,
    accidents.delete_namespace: 0.2,
}
"""Nobody makes these to a placement that is being deleted."""
TROUBLES = {
    users.evict: 5,
    users.drain: 2,
    users.freeze: 0.5,
    faults.fail_pods: 5,
    faults.disconnect: 2,
    faults.resize_cluster: 2,
    faults.restart_hub: 0.5,
    accidents.delete_crd: 0.3,
}
RELIEFS = {
    users.uncordon: 3,
    faults.recover_pods: 5,
    faults.reconnect: 3,
    faults.pass_time: 4,
    accidents.restore_crd: 8,
    accidents.confirm: 6,
}


class Theme(NamedTuple):
    """What an episode dwells on. A rule that matters only in a rare situation needs one that brings that about."""

    weights: dict
    external: float = 0.25
    """The chance that a placement is rolled out by staged runs."""
    policies: tuple[str, ...] = ("PickAll", "PickAll", "PickN", "PickN", "PickN", "PickFixed")
    cpus: tuple[int, ...] = (0, 0, 0, 2, 5)
    """What a policy may request."""
    automatic: float = 0.0
    """The chance that a placement has a deadline, and with it a pipeline if it is rolled out by staged runs."""
    divides: bool = False
    priorities: tuple[int, ...] = (0,)


def anything(random):
    """With every action at once, a placement is seldom well enough to have a budget to spend."""
    return Theme({action: weight for action, weight in (EDITS | TROUBLES).items() if random.random() < 0.65})


def staged_moves(_random):
    """Runs are left alone until they come to empty the old clusters, while the new ones keep failing."""
    edits = {users.edit_policy: 8, users.mark: 3, users.start_run: 3, users.evict: 3}
    flapping = {faults.fail_pods: 15, faults.recover_pods: 25, faults.pass_time: 15}
    busy = {delivery.advance_run: 130, placements.plan_run: 50, delivery.deliver: 5, members.answer: 100}
    return Theme(edits | flapping | busy, external=1, policies=("PickFixed", "PickFixed", "PickN"), cpus=(0,))


def scarce_room(_random):
    weights = {users.edit_policy: 10, users.release: 8, users.evict: 5, faults.resize_cluster: 20}
    return Theme(weights, external=0.4, cpus=(1, 2, 4, 5))


def dependent(random):
    return Theme(anything(random).weights | {users.edit_dependency: 3})


def steered(random):
    """Releases fail and come back, while people pause, undo and retry."""
    steering = {users.release: 8, users.toggle_pause: random.choice((0, 2)), users.undo: 2, users.retry: 1}
    others = {action: weight / 2 for action, weight in anything(random).weights.items()}
    return Theme(others | steering | {faults.pass_time: 10}, external=0.5, automatic=0.8)


def divided(random):
    shifting = {users.scale_replicas: 5, users.edit_weights: 10, users.edit_policy: 6}
    others = {action: weight / 3 for action, weight in anything(random).weights.items()}
    return Theme(others | shifting, cpus=(0,), divides=True)


def under_quota(_random):
    weights = {users.scale_replicas: 10, users.edit_weights: 5, users.edit_quota: 5, users.release: 2}
    return Theme(weights | {faults.fail_pods: 2}, external=0, cpus=(0,), divides=True)


def preempting(_random):
    weights = {users.edit_policy: 10, users.edit_budget: 5, users.release: 2, users.freeze: 0.3, faults.fail_pods: 2}
    weights |= {preemptions.preempt: 40}
    return Theme(weights, external=0, policies=("PickN", "PickAll", "PickFixed"), cpus=(5,), priorities=(0, 1, 2))


def pick_theme(random):
    themes = (*[anything] * 4, dependent, staged_moves, scarce_room, steered, steered, divided, preempting, under_quota)
    theme = random.choice(themes)(random)
    return theme._replace(weights=CONTROLLERS | RELIEFS | theme.weights)

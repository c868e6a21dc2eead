"""What people do, and the descheduler on their behalf."""

from fleet.api import names
from fleet.api.kinds import MAINTENANCE_WINDOW, family_of
from fleet.api.meta import Key
from fleet.api.times import format_time
from fleet.model.editions import latest_edition
from fleet.model.views.rollout import Request
from fleet.model.views.run import UNPROVEN
from fleet.scheduler.annotations import REPLACE
from tests.simulation.hub import delivery
from tests.simulation.hub.placements import store_strategy
from tests.simulation.hub.scheduling import follow
from tests.simulation.truth import BAD_OVERRIDE, BROKEN, GOOD, REFUSED, UNTRACKABLE, Placement, Revision
from tests.simulation.world import SHOP, TENANT, ZONES

_LIMITS = (0, 1, 1, 1, 2, "25%", "50%", "100%")
_BUDGETS = (
    *[None] * 6,
    *({"minAvailable": each} for each in (0, 1, 1, 2, 2, 3, "50%")),
    *({"maxUnavailable": each} for each in (0, 1, 1, 2, "50%")),
    {},
)
OBJECTS = frozenset({"settings", "notes"})


def create_placement(world, key):
    placement = world.truth.placements[key] = Placement(key, external=world.random.random() < world.theme.external)
    if world.random.random() < world.theme.automatic:
        placement.pipeline, placement.on_failure = (
            placement.external,
            world.random.choice(("Rollback", "Rollback", "Stop")),
        )
        placement.run_concurrency = world.random.choice((1, 2, 4))
        store_strategy(world, placement)
    placement.replicas = 12 if world.theme.divides else None
    taken = {each.priority for each in world.truth.placements.values() if each is not placement}
    placement.priority = world.random.choice(sorted(set(world.theme.priorities) - taken) or world.theme.priorities)
    world.note(placement, f"created, external={placement.external}, onFailure={placement.on_failure}")
    for action in (edit_policy, edit_limits, edit_budget):
        action(world, placement)
    release(world, placement, GOOD if world.random.random() < 0.8 else None)


def delete_placement(world, placement):
    placement.deleted, placement.deleted_at = True, world.truth.now
    world.api.delete(family_of(placement.key.namespace).placement, placement.key)
    world.note(placement, "deleted")


def release(world, placement, flaw=None, objects=OBJECTS):
    flaw = flaw or world.random.choice((GOOD, GOOD, GOOD, BROKEN, REFUSED, REFUSED, BAD_OVERRIDE, UNTRACKABLE))
    where = world.random.sample(list(ZONES), world.random.choice((2, 5, 5)))
    placement.revisions.append(Revision(len(placement.revisions), flaw, frozenset(where), objects, world.truth.now))
    placement.undone = False
    world.store_revision(placement)
    world.note(
        placement,
        f"revision {placement.revisions[-1].index} is {flaw} on {''.join(sorted(where))}, with {sorted(objects)}",
    )
    start_run(world, placement)


def start_run(world, placement):
    """It takes the place of the run before."""
    if not placement.external or placement.pipeline:
        return
    namespace, kind = placement.key.namespace, family_of(placement.key.namespace).run
    if placement.run:
        world.api.delete(kind, Key(namespace, placement.run))
    placement.run, placement.run_concurrency = f"run-{world.api.version}", world.random.choice((1, 2, 4))
    spec = {"placementName": placement.key.name, "stagedRolloutStrategyName": placement.key.name, "state": "Run"}
    store_strategy(world, placement)
    world.api.create(kind, Key(namespace, placement.run), {"spec": spec})
    world.note(placement, f"{placement.run} is created, maxConcurrency={placement.run_concurrency}")


def toggle_pause(world, placement):
    placement.paused = not placement.paused
    _annotate_placement(world, placement, names.PAUSED, str(placement.paused).lower())


def undo(world, placement):
    placement.undone = True
    _request(
        world, placement, "undo", world.random.choice((None, None, world.random.choice(placement.revisions).index))
    )


def retry(world, placement):
    _request(world, placement, "retry")


def retry_if_asked(world, placement):
    """A pipeline whose stage has lost all its clusters waits for its owner to go on without them."""
    run = world.fleet.runs.get(Key(placement.key.namespace, placement.run)) if placement.pipeline else None
    progressing = run and run.progress and not run.ending and run.progress.get("Progressing")
    if progressing and progressing.reason == UNPROVEN:
        retry(world, placement)


def _request(world, placement, verb, revision=None):
    edition = latest_edition(world.fleet, world.fleet.placements.get(placement.key))
    request = Request(str(world.api.version), verb, edition.digest, revision)
    _annotate_placement(world, placement, names.ROLLOUT_REQUEST, request.to_annotation())


def _annotate_placement(world, placement, name, value):
    world.api.patch(
        family_of(placement.key.namespace).placement, placement.key, {"metadata": {"annotations": {name: value}}}
    )
    world.note(placement, f"{name}: {value}")


def edit_dependency(world, placement):
    if placement.key == TENANT:
        placement.depends_on = world.random.choice((SHOP, SHOP, None))
        edited(world, placement, "depends_on")


def freeze(world, _placement):
    zone, truth = world.random.choice(("east", "west", "north")), world.truth
    truth.frozen_until[zone] = int(truth.now) + world.random.choice((0, 20, 200))
    spec = {
        "type": "Deny",
        "clusterSelector": {"matchLabels": {"zone": zone}},
        "until": format_time(truth.frozen_until[zone]),
    }
    world.api.apply(MAINTENANCE_WINDOW, Key("", zone), {"spec": spec})
    world.note(None, f"{zone} is frozen until {truth.frozen_until[zone]}")


def edit_policy(world, placement):
    pick = world.random
    placement.type = pick.choice(world.theme.policies)
    placement.cluster_names, placement.zones, placement.count = (), (), 0
    if placement.type == "PickFixed":
        placement.cluster_names = tuple(pick.sample(list(ZONES), pick.randint(1, 3)))
    else:
        placement.zones = tuple(pick.sample(("east", "west", "north"), pick.choice((0, 0, 1, 2))))
    if placement.type == "PickN":
        placement.count = pick.choice((1, 2, 2, 3, 4))
    placement.cpus = pick.choice(world.theme.cpus)
    edited(world, placement, "type", "count", "cluster_names", "zones", "cpus")
    start_run(world, placement)


def scale(world, placement):
    if placement.type == "PickN":
        placement.count = world.random.choice((0, 1, 1, 2, 2, 3, 3, 4, 6))
        edited(world, placement, "count")


def scale_replicas(world, placement):
    placement.replicas = world.random.choice((6, 12, 13, 30))
    world.store_totals(placement)
    world.note(placement, f"{placement.replicas} replicas")


def edit_quota(world, _placement):
    world.store_quota(cpus := world.random.choice((12, 13, 20)))
    world.note(None, f"the quota is {cpus}")


def edit_weights(world, placement):
    placement.weights = tuple(world.random.choices((1, 3, 9), k=2))
    edited(world, placement, "weights")


def edit_limits(world, placement):
    if not placement.external:
        placement.max_unavailable, placement.max_surge = world.random.choices(_LIMITS, k=2)
        edited(world, placement, "max_unavailable", "max_surge")


def edit_apply_strategy(world, placement):
    placement.apply_strategy = "ClientSideApply" if placement.apply_strategy == "ServerSideApply" else "ServerSideApply"
    edited(world, placement, "apply_strategy")


def edited(world, placement, *fields):
    world.store_placement(placement)
    world.note(placement, "edit " + " ".join(f"{name}={getattr(placement, name)}" for name in fields))


def edit_budget(world, placement):
    if not placement.key.namespace:  # A ResourcePlacement has neither disruption budgets nor evictions.
        placement.budget = world.random.choice(_BUDGETS)
        world.store_budget(placement)
        world.note(placement, f"disruption budget {placement.budget}")


def evict(world, placement):
    if not placement.key.namespace:
        for _ in range(world.random.choice((1, 1, 3))):
            delivery.evict(world, placement, world.any_cluster())


def mark(world, placement):
    """A PickN copy is to be replaced, and a PickAll copy to be removed. Asks more boldly than the descheduler does."""
    running = [each for each in placement.copies.values() if each.given and each.stays]
    for copy in running if placement.type != "PickFixed" else ():
        if world.random.random() < 0.5:
            _annotate(world, placement, copy, "true")
            if placement.type == "PickAll":
                placement.descheduled.add(copy.name)


def unmark(world, placement):
    for copy in [each for each in placement.copies.values() if each.marked and each.stays]:
        _annotate(world, placement, copy, None)
        placement.descheduled.discard(copy.name)


def call_off_hopeless_moves(world, placement):
    """As the descheduler does when the scheduler has found no replacement."""
    replaced = {each.replaces for each in world.fleet.scheduler_view.bindings_of(placement.key) if not each.released}
    for copy in [each for each in placement.copies.values() if each.marked and each.stays]:
        if copy.name not in replaced:
            _annotate(world, placement, copy, None)


def _annotate(world, placement, copy, value):
    namespace = placement.key.namespace
    patch = {"metadata": {"annotations": {REPLACE: value}}}
    world.api.patch(family_of(namespace).binding, Key(namespace, copy.name), patch)
    follow(world, placement, copy.name)
    world.note(placement, f"{'mark' if value else 'unmark'} {copy.cluster.name}")


def drain(world, _placement):
    for _ in range(world.random.choice((1, 1, 2, 4))):
        cluster = world.any_cluster()
        cluster.cordoned = cluster.draining = True
        world.store_cluster(cluster)
        world.note(None, f"drain {cluster.name}")


def uncordon(world, _placement):
    for cluster in world.truth.clusters.values():
        if cluster.cordoned and not world.mishap(0.3):
            cluster.cordoned = cluster.draining = False
            world.store_cluster(cluster)
            world.note(None, f"uncordon {cluster.name}")

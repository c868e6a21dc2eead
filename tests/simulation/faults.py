"""What happens unasked, and how it ends."""

_TICK_SECONDS = 50
"""No multiple falls just after two heartbeat periods or the unavailable period, where the hub allows for jitter."""


def fail_pods(world, placement):
    for cluster in world.random.sample(list(world.truth.clusters), world.random.choice((1, 2, 5))):
        if work := world.truth.works.get((placement.key, cluster)):
            work.pods_failing = True
            world.note(placement, f"pods fail on {cluster}")


def recover_pods(world, placement):
    for (key, cluster), work in world.truth.works.items():
        if key == placement.key and work.pods_failing and not world.mishap(0.3):
            work.pods_failing = False
            world.note(placement, f"pods recover on {cluster}")


def disconnect(world, placement):
    cluster = world.any_cluster()
    cluster.connected = False
    world.note(None, f"{cluster.name} is cut off")
    pass_time(world, placement)


def reconnect(world, _placement):
    for cluster in world.truth.clusters.values():
        if not cluster.connected and not world.mishap(0.3):
            cluster.connected = True
            _beat(world, cluster)
            world.note(None, f"{cluster.name} is back")


def resize_cluster(world, _placement):
    cluster = world.any_cluster()
    cluster.cpus = world.random.choice((1, 4, 8, 8, 16))
    world.store_cluster(cluster)
    world.note(None, f"{cluster.name} has {cluster.cpus} CPUs")


def pass_time(world, _placement):
    world.truth.now += _TICK_SECONDS * world.random.choice((1, 1, 3, 7))
    for cluster in world.truth.clusters.values():
        if cluster.connected:
            _beat(world, cluster)


def _beat(world, cluster):
    cluster.heard_at = world.truth.now
    world.store_cluster(cluster)


def restart_hub(world, _placement):
    world.api.restart_hub()
    world.relayed.clear()
    for placement in world.truth.placements.values():
        placement.descheduled.clear()  # Only the hub's memory holds these.
    world.note(None, "the hub restarts")

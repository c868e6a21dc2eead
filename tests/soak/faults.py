"""What goes wrong. Each takes the rig and the generator, and returns a Fault."""

from collections.abc import Callable
from typing import NamedTuple

from tests.faults import answers

_WATCHED_BY_THE_HUB = ["works", "configmaps", "deployments", "clusterresourcesnapshots", "resourcesnapshots"]
_WATCHED_BY_THE_HUB += ["clusterresourcebindings", "resourcebindings", "clusterresourceplacements"]
_WATCHED_BY_THE_HUB += ["resourceplacements", "schedulingpolicysnapshots", "memberclusters"]


class Fault(NamedTuple):
    text: str
    struck: Callable[[], object] = lambda: True
    """Whether it met a request, a watch or a process. Only those that did are counted."""
    undo: Callable[[], object] | None = None
    """Called a few steps later."""


def _link(rig, rng):
    """A proxy, its name, and a test for one of the kinds that are watched through it."""
    member = rng.choice(sorted(rig.agents))
    name, link, watched = rng.choice(
        [
            *[("hub", rig.hub_link, _WATCHED_BY_THE_HUB)] * 2,
            (f"{member} to hub", rig.uplinks[member], ["works", "internalmemberclusters"]),
            (f"{member} local", rig.local_links[member], ["appliedworks", "configmaps", "namespaces"]),
        ]
    )
    return name, link, rng.choice(watched)


def on_a_write(text, answer):
    def fault(rig, rng):
        name, link, _ = _link(rig, rng)
        rule = link.inject(answer, lambda call: call.is_work, times=1)
        return Fault(f"{name}: {text}", lambda: rule.hits)

    return fault


def failed_reads(rig, rng):
    name, link, _ = _link(rig, rng)
    code = rng.choice([401, 429, 500, 503])
    rule = link.inject(answers.refuse(code), lambda call: call.method == "GET", times=rng.randint(1, 3))
    return Fault(f"{name}: reads get {code}", lambda: rule.hits)


def dropped_watch(rig, rng):
    name, link, resource = _link(rig, rng)
    count = link.drop_watches(lambda call: call.resource == resource)
    return Fault(f"{name}: drop the watch of {resource}", lambda: count)


def stalled_watch(rig, rng):
    name, link, resource = _link(rig, rng)
    count = link.stall_watches(lambda call: call.resource == resource)
    text = f"{name}: stall the watch of {resource}"
    return Fault(text, lambda: count, lambda: link.drop_watches(lambda call: call.resource == resource))


def expired_watch(rig, rng):
    name, link, resource = _link(rig, rng)
    rule = link.inject(answers.expire, lambda call: call.is_watch and call.resource == resource, times=1)
    link.drop_watches(lambda call: call.resource == resource)
    return Fault(f"{name}: 410 for {resource}", lambda: rule.hits)


def partial_discovery(rig, rng):
    name, link, _ = _link(rig, rng)
    rule = link.inject(answers.stale_discovery("apps"), lambda call: call.path == "/apis", times=1)
    return Fault(f"{name}: discovery lacks apps", lambda: rule.hits)


def outage(rig, rng):
    name, link, _ = _link(rig, rng)
    rule = link.cut_off()
    return Fault(f"{name}: cut off", undo=lambda: link.remove(rule))


def kill(rig, rng):
    running = (process := rng.choice(rig.processes)).running
    process.kill()
    return Fault(f"kill {process.name}", lambda: running)


def pause(rig, rng):
    running = (process := rng.choice(rig.processes)).running
    process.pause()
    return Fault(f"pause {process.name}", lambda: running, process.resume)


FAULTS = {
    on_a_write("a write lands and its answer is lost", answers.lose_response): 14,
    on_a_write("a write lands and gets 504", answers.land_then_fail(504)): 8,
    on_a_write("a write is lost", answers.lose_request): 6,
    on_a_write("a write is late", answers.delay(0.7)): 8,
    on_a_write("a write gets 409", answers.refuse(409)): 8,
    on_a_write("a write gets 429", answers.refuse(429, retry_after=1)): 4,
    on_a_write("a write gets 500", answers.refuse(500)): 6,
    failed_reads: 8,
    dropped_watch: 10,
    stalled_watch: 12,
    expired_watch: 10,
    partial_discovery: 0.5,
    outage: 1,
    kill: 3,
    pause: 1.5,
}
"""With their weights."""

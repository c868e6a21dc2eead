"""What the scale benchmarks place."""

from typing import NamedTuple

from tests.harness import builders


class Load(NamedTuple):
    name: str
    placements: int
    each_on: int
    clusters: int

    @property
    def bindings(self):
        return self.placements * self.each_on

    def apps(self, prefix=""):
        return [f"{prefix}{self.name}-{number}" for number in range(self.placements)]


WIDE = Load("wide", 20, 100, 200)
SMALL = Load("small", 300, 3, 30)


def cluster_name(number):
    return f"c{number:04}"


def app_objects(name, replicas=0):
    settings = builders.config_map("settings", name, {"key": "x" * 1000})
    return builders.namespace(name), settings, builders.deployment("web", name, replicas=replicas)


def placement(name, count):
    """With no count, on every cluster."""
    return builders.placement(name, builders.pick_n(count) if count else builders.pick_all())

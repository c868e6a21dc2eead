"""A small fleet in an export, and `fleetctl plan` against it."""

import json

from tests.harness import config_map, namespace, pick_n, placement
from tests.harness.in_process import invoke
from tests.planning.fleets import member, scheduled, write_export, write_manifests

CLUSTERS = [
    member("a", {"env": "prod"}, cpu=8),
    member("b", {"env": "prod"}, cpu=4),
    member("c", {"env": "test"}, cpu=2),
]
APP = [namespace("web"), config_map("settings", "web")]
ON_TWO = placement("web", pick_n(2))


class Hub:
    def __init__(self, folder):
        self.folder, self.export = folder, folder / "fleet.json"
        self.holds(*APP, ON_TWO, bookkeeping=scheduled(ON_TWO, "ab"))

    def holds(self, *objects, clusters=CLUSTERS, bookkeeping=(), **fields):
        write_export(self.export, [*clusters, *objects], bookkeeping, **fields)

    def run(self, objects, *flags, previous=()):
        files = ["-f", write_manifests(self.folder / "new.yaml", objects)] if objects else []
        files += ["--prune-from", write_manifests(self.folder / "old.yaml", previous)] if previous else []
        return invoke("plan", "--fleet", self.export, *files, *flags)

    def plan(self, objects, *flags, **options):
        result = self.run(objects, "-o", "json", *flags, **options)
        assert result.returncode == 0, result.stderr
        return {each["name"]: each for each in json.loads(result.stdout)["placements"]}


def held(planned):
    return [" ".join([each["action"], each["reason"], *each["clusters"]]) for each in planned["holds"]]

"""An offline plan of 100 placements on 1,000 clusters: `python -m tests.benchmarks.plan`. Exits 1 over 5 s."""

import json
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

from fleet.api import kinds
from fleet.api.meta import Key
from tests.harness import config_map, deployment, namespace, pick_all, pick_n, placement
from tests.harness.builders import selector
from tests.harness.cli import fleetctl
from tests.planning.fleets import member, scheduled, write_export, write_manifests

CLUSTERS, PLACEMENTS, TARGET_SECONDS = 1000, 100, 5
_rng = random.Random(1)
MEMBERS = [member(f"c{n:04}", {"region": f"r{n % 10}"}, cpu=_rng.randint(64, 256)) for n in range(CLUSTERS)]


def app(number, image, count):
    """One in ten is on every cluster, and the others on `count`. Each has an override that reads a cluster label."""
    name = f"app-{number}"
    patch = {"op": "add", "path": "/data/region", "value": "${MEMBER-CLUSTER-LABEL-KEY-region}"}
    rule = {"clusterSelector": {"clusterSelectorTerms": []}, "jsonPatchOverrides": [patch]}
    spec = {"resourceSelectors": [selector("ConfigMap", "settings")], "policy": {"overrideRules": [rule]}}
    return [
        namespace(name),
        config_map("settings", name),
        deployment("web", name, image=image),
        kinds.NAMESPACED.override.new(Key(name, "region"), spec=spec),
        placement(name, pick_n(count, requests={"cpu": 1}) if number % 10 else pick_all()),
    ]


def apps(image, count):
    return [obj for number in range(PLACEMENTS) for obj in app(number, image, count)]


def bindings(objects):
    names = [each["metadata"]["name"] for each in MEMBERS]
    for obj in objects:
        if obj["kind"] == kinds.CLUSTER_SCOPED.placement.kind:
            yield from scheduled(obj, _rng.sample(names, obj["spec"]["policy"].get("numberOfClusters", CLUSTERS)))


def main():
    running = apps("web:1", 100)
    cases = {
        "All new": ([], running, 19_000),
        "A new image and 10 more clusters, on 19,000 bindings": (running, apps("web:2", 110), 900),
    }
    missed = False
    for title, (before, after, added) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            export = write_export(Path(folder, "fleet.json"), MEMBERS + before, bindings(before))
            manifests = write_manifests(Path(folder, "apps.yaml"), after)
            started, used = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            result = fleetctl("plan", "--fleet", export, "-f", manifests, "-o", "json")
            seconds, cpu = time.monotonic() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
        assert result.returncode == 0, result.stderr
        assert sum(len(each["added"]) for each in json.loads(result.stdout)["placements"]) == added
        missed |= seconds >= TARGET_SECONDS
        print(f"{title:54} {seconds:5.2f} s, {cpu:5.2f} s of CPU  (target {TARGET_SECONDS} s)")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

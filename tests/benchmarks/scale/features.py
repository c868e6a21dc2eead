"""Wide, with each placement divided, released by a pipeline, and waiting for an add-on that is everywhere."""

from fleet.api import kinds
from fleet.api.meta import Key
from tests.benchmarks.scale.floor import floor_seconds
from tests.benchmarks.scale.load import WIDE, placement
from tests.benchmarks.scale.measures import PER_BINDING, WRITES, edit, measured, report
from tests.benchmarks.scale.rig import rig

STRATEGY = kinds.CLUSTER_SCOPED.strategy
STAGES = {"stages": [{"name": "all", "labelSelector": {}, "maxConcurrency": "25%"}]}


def with_features(app, count):
    placed = placement(app, count)
    placed["spec"]["policy"]["replicas"] = {"divide": "Weighted"}
    placed["spec"]["strategy"] = {"type": "External", "pipeline": {"strategyName": "quarters", "onFailure": "Rollback"}}
    placed["spec"]["dependsOn"] = [{"name": "add-on"}]
    return placed


async def all_together():
    async with rig() as bench:
        await bench.join(WIDE.clusters)
        await bench.client.create(STRATEGY, STRATEGY.new(Key("", "quarters"), spec=STAGES))
        await bench.create_apps(["add-on", *WIDE.apps()], replicas=250)
        await measured(bench, bench.place(["add-on"], 0))
        run = await measured(bench, bench.place(WIDE.apps(), WIDE.each_on, with_features))
        memory = bench.hub_peak_megabytes()
        edited = await measured(bench, edit(bench, WIDE.apps()[0]))
        bench.stop_fleet()
        floor = await floor_seconds(bench.client, WIDE)

    print(f"With features: {run.seconds:.1f} s, floor {floor:.1f} s. One edit {edited.seconds:.2f} s.")
    report("Wide with features, in floors", run.seconds / floor)
    report("one edit rolled to 100 clusters, in floors", edited.seconds / (floor / WIDE.placements))
    report("writes per binding", run.count(WRITES, *PER_BINDING) / WIDE.bindings)
    report("writes of runs per placement", run.count(WRITES, "clusterstagedupdateruns") / WIDE.placements)
    report("ms of hub CPU per binding", 1000 * run.hub_cpu / WIDE.bindings)
    report("MB of hub memory at the peak", memory)

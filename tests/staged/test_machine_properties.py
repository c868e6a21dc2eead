"""Any strategy, under any order of events and with any status write lost."""

from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.api.strategy import scaled
from fleet.delivery.runs.machine import advance
from tests.harness.staged import APPROVAL, stage, timed
from tests.staged.model import NEW, Model

NAMES, WAIT = "abcdef", 60
shapes = st.fixed_dictionaries(
    {
        "maxConcurrency": st.sampled_from([1, 2, "50%"]),
        "before": st.sampled_from([[], [APPROVAL]]),
        "after": st.sampled_from([[], [APPROVAL], [timed(f"{WAIT}s")], [APPROVAL, timed(f"{WAIT}s")]]),
    }
)
KINDS = ["finish"] * 4 + ["approve", "approve", "tick", "tick", "toggle", "leave"]
events = st.lists(
    st.tuples(st.sampled_from(KINDS), st.sampled_from(NAMES + "x"), st.booleans()), min_size=8, max_size=30
)


class Watched(Model):
    """Checks each write against what has really happened, whatever the status says."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.busy_until = {}

    def busy(self, stage_):
        found = (self.bindings.get(each.name) for each in stage_.clusters)
        return [each for each in found if each and not (each.release == NEW and each.is_available)]

    def step(self, *, lose_status=False):
        before, stages = self.progress.copy(), self.progress.stages
        untouched = self.progress
        step = super().step(lose_status=lose_status)
        assert untouched == before
        if self.run.state == "Stop":
            assert step.bind + step.delete + step.ask + step.accept == []
        started = {target.cluster for target, _ in step.bind}
        for index, (each, spec) in enumerate(zip(stages, before.strategy["stages"], strict=True)):
            window = max(1, scaled(spec["maxConcurrency"], len(each.clusters), round_up=False))
            assert sum(target.release == NEW for target in self.busy(each)) <= window
            if started & {cluster.name for cluster in each.clusters}:
                assert all(self.approvals[task.request].accepted for task in each.before)
                self.assert_passed(stages[:index])
        if step.delete:
            self.assert_passed(stages)
        return step

    def assert_passed(self, stages):
        for each in (each for each in stages if each.clusters):
            assert not self.busy(each)
            for task in each.after:
                if task.request:
                    assert self.approvals[task.request].accepted
                else:
                    assert self.now >= self.busy_until.get(each.name, 0) + WAIT

    def happen(self, kind, cluster):
        self.busy_until |= {each.name: self.now for each in self.progress.stages if self.busy(each)}
        match kind:
            case "finish":
                self.finish(cluster, *self.bound[-1:])
            case "leave":
                self.leave(cluster)
            case "approve":
                self.approve()
            case "tick":
                self.now += 45.5
            case "toggle":
                self.set_state("Stop" if self.run.state == "Run" else "Run")


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.lists(shapes, min_size=3, max_size=3), st.lists(st.integers(0, 2), min_size=6, max_size=6), events)
def test_a_run_keeps_its_limits_comes_to_rest_and_ends(shapes, positions, events):
    stages = [stage(f"s{index}", **shape) for index, shape in enumerate(shapes)]
    model = Watched(stages, {name: f"s{at}" for name, at in zip(NAMES, positions, strict=True)}, dropped="x")
    for kind, cluster, lose_status in events:
        if model.progress.finished:
            break
        model.happen(kind, cluster)
        model.step(lose_status=lose_status)
        if not lose_status:
            again = advance(model.run, model.progress, model.world(), model.now)
            assert again.bind + again.delete + again.ask + again.accept + again.announce == []
            assert again.progress == model.progress
            parts = (*model.progress.outline(), *model.progress.clusters(), *model.progress.deletion.clusters)
            assert {each.generation for part in parts for each in part.conditions} == {model.run.meta.generation}

    model.set_state("Run")
    for kind in ["finish", "approve", "tick"] * 25:
        if not model.progress.finished:
            for name in NAMES + "x":
                model.happen(kind, name)
            model.step()
    assert model.reason == "Succeeded"
    assert all(each.release == NEW for name, each in model.bindings.items() if name != "x")
    for writes in (model.bound, model.asked, model.deleted):
        assert len(writes) == len(set(writes))

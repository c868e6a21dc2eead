from types import SimpleNamespace

import pytest

from fleet.hub.staged import planner
from fleet.hub.staged.plan import Unfit
from tests.staged.model import new_run


async def test_a_run_waits_a_bounded_time_for_its_placement(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(planner, "time", SimpleNamespace(monotonic=lambda: clock.now))
    run = new_run()
    empty = SimpleNamespace(placements={}, snapshotted={}, bindings_of={run.placement: []}, latest_policy={}.get)
    patient = planner.Planner(empty, {}, None, None)
    await patient.attempt(run)
    clock.now = planner.PATIENCE_SECONDS - 1
    assert (await patient.attempt(run)).why == "the placement web does not exist"
    clock.now += 1
    with pytest.raises(Unfit, match="after 10m, the placement web does not exist"):
        await patient.attempt(run)

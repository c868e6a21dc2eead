from types import SimpleNamespace

import pytest

from fleet.delivery.runs.plan import Unfit
from fleet.hub.context import Hub
from fleet.hub.informers import Informers
from fleet.hub.settings import Settings
from fleet.hub.staged import planner
from fleet.runtime.manager import Manager
from tests.staged.model import new_run


async def test_a_run_waits_a_bounded_time_for_its_placement(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(planner, "clock", SimpleNamespace(monotonic=lambda: clock.now))
    run, manager = new_run(), Manager()
    patient = planner.Planner(Hub(None, manager, Informers(None, manager), Settings()), None)
    await patient.attempt(run)
    clock.now = planner.PATIENCE_SECONDS - 1
    assert (await patient.attempt(run)).why == "the placement web does not exist"
    clock.now += 1
    with pytest.raises(Unfit, match="after 10m, the placement web does not exist"):
        await patient.attempt(run)

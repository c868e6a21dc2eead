"""What end-to-end tests are written with. The fixtures are in tests/e2e/conftest.py."""

from tests.harness.builders import config_map, deployment, namespace, pick_all, pick_fixed, pick_n, placement
from tests.harness.conditions import assert_condition, condition, states
from tests.harness.fleet import Fleet
from tests.harness.kube import Kube, Refused
from tests.harness.simulated import SimulatedCluster
from tests.harness.waiting import consistently, eventually

__all__ = [
    "Fleet",
    "Kube",
    "Refused",
    "SimulatedCluster",
    "assert_condition",
    "condition",
    "config_map",
    "consistently",
    "deployment",
    "eventually",
    "namespace",
    "pick_all",
    "pick_fixed",
    "pick_n",
    "placement",
    "states",
]

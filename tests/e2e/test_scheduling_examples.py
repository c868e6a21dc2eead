"""The manual's examples, applied as they are."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from fleet.api import kinds
from tests.harness import assert_condition, eventually
from tests.harness.scheduling import SCHEDULED, clusters_of, job, wait_on, wait_phase, wait_unplaced

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def apply(fleet, path):
    return [fleet.hub.create(each) for each in yaml.safe_load_all((EXAMPLES / path).read_text())]


@pytest.mark.alone
def test_the_scheduling_examples(fleet):
    def placed(name):
        fleet.wait_ready(name)
        return sorted(fleet.bindings(name))

    # Simulated members of earlier tests are on their way out, and must not be picked.
    eventually(
        lambda: {x["metadata"]["name"] for x in fleet.hub.list("MemberCluster") if is_live(x)} == {*fleet.members}
    )
    booked, *_ = apply(fleet, "scheduling/capacity.yaml")
    gang, *_ = apply(fleet, "scheduling/gang.yaml")
    apply(fleet, "scheduling/group.yaml")
    apply(fleet, "scheduling/regions.yaml")

    assert placed("storefront") == ["member-2", "member-3"]
    assert placed("trainer") == ["member-1"]
    wait_phase(fleet, booked, "Consumed")
    assert placed("orders-db") == ["member-1"] != placed("orders-api")
    wait_phase(fleet, gang, "Admitted")
    assert sorted(placed("postgres-primary") + placed("postgres-replica")) == ["member-2", "member-3"]

    fleet.hub.delete(("ClusterResourcePlacement", "trainer"))
    (kept,) = eventually(
        lambda: [
            x
            for x in fleet.hub.list(kinds.CAPACITY_RESERVATION)
            if x["spec"].get("retainedFrom") and x["spec"]["key"] == "trainer"
        ]
    )
    eventually(lambda: not fleet.children("ClusterResourceBinding", "trainer"))
    fleet.hub.delete(kept)


def is_live(cluster):
    return "deletionTimestamp" not in cluster["metadata"]


def install(package, site):
    """The build backend is Fleet's own, so uv's cache usually has it."""
    uv = shutil.which(EXAMPLES.parents[1] / ".tools/bin/uv") or "uv"
    command = [uv, "pip", "install", "--quiet", "--python", sys.executable, "--target", site, package]
    if subprocess.run([*command, "--offline"], check=False, capture_output=True).returncode:
        subprocess.run(command, check=True)


@pytest.mark.controls_hub
@pytest.mark.long
def test_the_example_plugin_is_found_by_its_entry_point_and_its_fault_stops_one_placement(hub_only, tmp_path):
    fleet = hub_only
    fleet.app()
    for suffix, price in {"a": "1", "b": "1.5", "c": "3"}.items():
        dearest = fleet.simulate(suffix, {"example.com/price": price})
    (profile,) = apply(fleet, "plugin/profile.yaml")
    wait_unplaced(fleet, web := job(fleet, "web", profile="thrifty"), 'plugin "Cheapest" is not installed')
    eventually(lambda: assert_condition(fleet.hub.refresh(profile), "Valid", "False", message='"Cheapest"'))

    install(EXAMPLES / "plugin", tmp_path)
    fleet.sandbox.start_hub(env={"PYTHONPATH": str(tmp_path)})
    wait_on(fleet, "a", name=web)
    eventually(lambda: assert_condition(fleet.hub.refresh(profile), "Valid"))

    dearest.label({"example.com/price": "free"})
    wait_unplaced(fleet, broken := job(fleet, "broken", profile="thrifty"), 'plugin "Cheapest" failed in filter')
    wait_on(fleet, "c", name=job(fleet, "plain"))
    dearest.label({"example.com/price": "0.5"})
    wait_on(fleet, "c", name=broken)

    fleet.hub.patch(profile, {"spec": {"plugins": [{"name": "Cheapest", "args": {"maxPrice": "low"}}]}})
    fleet.wait_for(SCHEDULED, "False", message="maxPrice must be a positive number", name=web)
    assert clusters_of(fleet, web) == ["a"]

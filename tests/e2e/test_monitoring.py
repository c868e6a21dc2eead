import re
from pathlib import Path

import yaml

from tests.faults.scraping import families, sample
from tests.harness import eventually, pick_fixed

DOCS = Path(__file__).parents[2] / "docs"
METRIC = re.compile(r"\b(?:fleet|workqueue|controller_runtime|rest_client|leader_election)_\w+")


def test_metrics_follow_a_placement_through_its_life(fleet, hub_process, name):
    def metric(metric, **labels):
        return sample(hub_process, metric, placement=name, placement_namespace="", **labels)

    placement = fleet.place(pick_fixed("member-1", "member-2"))
    eventually(lambda: metric("fleet_placement_reason", reason="NothingSelected") == 1)
    assert metric("fleet_placement_ready") == 0
    fleet.app()
    eventually(
        lambda: metric("fleet_placement_ready") == 1 and metric("fleet_placement_clusters", state="available") == 2
    )
    assert sample(hub_process, "fleet_member_last_heartbeat_timestamp_seconds", member="member-1") > 0
    fleet.hub.delete(placement)
    eventually(lambda: metric("fleet_placement_ready") is None)


def test_the_alert_rules_and_the_manual_use_only_metrics_that_exist(hub_process):
    suffixes = {"counter": ["_total"], "histogram": ["", "_bucket", "_sum", "_count"]}
    rules = [
        r for group in yaml.safe_load((DOCS / "examples/alerts.yml").read_text())["groups"] for r in group["rules"]
    ]
    assert all(METRIC.search(rule["expr"]) for rule in rules)
    used = set(METRIC.findall(" ".join(rule["expr"] for rule in rules) + " " + (DOCS / "operations.md").read_text()))

    def all_are_served():
        served = {each.name + suffix for each in families(hub_process) for suffix in suffixes.get(each.type, [""])}
        assert used - served == set()

    eventually(all_are_served)

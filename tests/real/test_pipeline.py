"""A release that passes its probes and serves errors, judged by a real Prometheus."""

import json

import pytest

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Fleet, Kube, assert_condition, eventually, pick_all
from tests.harness.prometheus import Prometheus, analysis, provider
from tests.harness.releases import canary, production
from tests.real.web import PATIENCE, answer_of, service, web


@pytest.fixture
def fleet(tmp_path):
    with Sandbox.start(tmp_path / "sandbox", Options(members=numbered_members(2), real_nodes=True)) as sandbox:
        members = {name: Kube(sandbox.kubeconfig(name)) for name in sandbox.members}
        yield Fleet(sandbox, Kube(sandbox.kubeconfig()), members, "shop")


@pytest.mark.timeout(300)
def test_prometheus_sees_the_errors_and_only_the_canary_ever_has_them(fleet, tmp_path):
    hub, (first, second) = fleet.hub, fleet.members.values()
    with Prometheus(tmp_path) as prometheus:
        prometheus.series['failed{cluster="member-1"}'] = lambda: int(answer_of(first, "shop") is None)
        query = 'avg_over_time(failed{cluster="${MEMBER-CLUSTER-NAME}"}[2s])'
        stages = [canary(after=[analysis("metrics", query, interval="2s", count=4, failureLimit=1)]), production()]
        hub.create(provider("metrics", prometheus.url))
        hub.create(kinds.CLUSTER_SCOPED.strategy.new(Key("", "guarded"), spec={"stages": stages}))
        fleet.app(web("shop", 1), service("shop"))
        pipeline = {"strategyName": "guarded", "onFailure": "Rollback"}
        fleet.place(pick_all(), strategy={"type": "External", "pipeline": pipeline})
        eventually(lambda: assert_condition(fleet.placement(), "Ready"), PATIENCE)

        with second.watch("Deployment", "shop") as changes:
            hub.apply(web("shop", "errors"))
            cause = "the analysis of stage canary failed"
            eventually(lambda: assert_condition(fleet.placement(), "Ready", False, "RolledBack", cause), PATIENCE)
            eventually(lambda: [answer_of(each, "shop") for each in (first, second)] == ["sandbox/web:1"] * 2, PATIENCE)
    assert "web:errors" not in json.dumps(changes)

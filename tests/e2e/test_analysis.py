"""Stages that are judged by a real Prometheus."""

import json

import pytest
import yaml

from fleet.api import kinds, names
from fleet.api.meta import Key
from tests.harness import Refused
from tests.harness.builders import manifest
from tests.harness.in_process import invoke
from tests.harness.prometheus import Prometheus, analysis, provider, serving
from tests.harness.releases import Released, canary, production
from tests.harness.staged import stage
from tests.manual.pages import examples


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with Prometheus(tmp_path_factory.mktemp("prometheus")) as running:
        yield running


def tally(app, run):
    stages = app.runs().get(run, {}).get("status", {}).get("stagesStatus") or [{}]
    return stages[0].get("afterStageTaskStatus", [{}])[0].get("analysis", {})


@pytest.mark.xdist_group("prometheus")
def test_a_stage_waits_for_data_passes_on_good_values_and_fails_on_bad_ones(fleet, hub, name, prometheus):
    errors = f'errors{{test="{name}",cluster="member-1"}}'
    check = analysis(name, errors.replace("member-1", "${MEMBER-CLUSTER-NAME}"), failureLimit=1)
    app = Released(fleet).by_pipeline(canary(after=[check]), production())
    app.wait("RolloutInProgress", f"there is no AnalysisProvider {name}")
    hub.create(provider(name, prometheus.url))
    app.wait("RolloutInProgress", "member-1: the result is empty")
    prometheus.set(errors, "NaN")
    app.wait("RolloutInProgress", "member-1: the result is NaN")
    assert app.images() == ["1", None, None]
    prometheus.set(errors, 0.1)
    app.wait()
    assert "Good    0.1 on member-1" in app.must("run", "status", run=1)

    prometheus.set(errors, 0.9)
    app.push(2)
    app.wait("RolledBack", "the analysis of stage canary failed, as 0.9 on member-1 is above 0.5")
    app.reaches("1", "1", "1")
    assert (tally(app, 2)["good"], tally(app, 2)["bad"]) == (0, 2)


@pytest.mark.xdist_group("prometheus")
def test_many_series_never_pass_and_the_run_fails_at_its_deadline(fleet, hub, name, prometheus):
    hub.create(provider(name, prometheus.url))
    many = 'label_replace(vector(0), "a", "1", "", "") or label_replace(vector(0), "a", "2", "", "")'
    app = Released(fleet).by_pipeline(canary(after=[analysis(name, many)], progressDeadline="8s"), production())
    app.wait("RolledBack", "it had no data for 8s (the result has 2 series")
    assert app.images() == ["1", None, None]


@pytest.mark.controls_hub
def test_counts_outlast_the_hub_and_credentials_show_nowhere(fleet, hub, name, sandbox):
    token, answers, heard = "s3cret-t0ken", [], []

    def answer(request):
        heard.append(request.headers["Authorization"])
        if answers and answers.pop():
            return 200, json.dumps({"status": "success", "data": {"resultType": "scalar", "result": [0, "0"]}})
        return 400, json.dumps({"error": f"who is {token}?"})

    hub.create(manifest("v1", "Secret", name, names.FLEET_NAMESPACE, stringData={"token": f"{token}\n"}))
    with serving(answer) as address:
        hub.create(provider(name, f"http://{address}/", secretRef={"name": name}))
        app = Released(fleet).by_pipeline(canary(after=[analysis(name, "up", count=3)]), production())
        answers += [True, True]
        app.wait("RolloutInProgress", "2 of 3 measurements good, and the last had no data")
        sandbox.hub_process.kill()
        sandbox.hub_process.start()
        answers.append(True)
        app.wait()
    assert (tally(app, 1)["good"], set(heard)) == (3, {f"Bearer {token}"})
    told = json.dumps([app.placement(), app.runs(), hub.list("v1/Event", "default")])
    assert "who is (secret)?" in told
    assert token not in told + "".join(each.read_text() for each in sandbox.folder.logs.glob("fleet-hub*"))


BAD = {
    "analysis.max": [{"max": each} for each in ("1%", "NaN", "", 0.01)],
    "analysis.interval": [{"interval": each} for each in ("0s", "60")],
    "analysis.count": [{"count": 0}],
    "min must not be above max": [{"min": "1"}],
    "give min, max or both": [{"max": None}],
}


def test_the_examples_are_admitted_and_a_bad_field_is_named(hub, tmp_path):
    def strategy(**fields):
        return kinds.CLUSTER_SCOPED.strategy.new(Key("", "x"), spec={"stages": [stage("a", **fields)]})

    for each in examples("pipelines.md")[:3]:
        hub.create(each | {"metadata": {"name": "example"}}, dry_run=True)
    cases = [(words, strategy(after=[analysis("p", "up", **x)])) for words, specs in BAD.items() for x in specs]
    cases += [("progressDeadline", strategy(progressDeadline="10")), ("maxFailures", strategy(maxFailures="x"))]
    cases += [("afterStageTasks", strategy(before=[{"type": "Analysis"}]))]
    cases += [("prometheus.url", provider("p", each)) for each in ("prometheus:9090", "https://me:pw@example.com")]
    for words, obj in cases:
        with pytest.raises(Refused, match=words):
            hub.create(obj, dry_run=True)
        (tmp_path / "a.yaml").write_text(yaml.safe_dump(obj))
        assert words in invoke("validate", "-f", tmp_path).stdout

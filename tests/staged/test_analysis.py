import json
import threading
from urllib.parse import parse_qs

import aiohttp
import pytest

from fleet.delivery.runs import queries
from fleet.delivery.runs.analysis import Analysis, Reading
from fleet.hub.delivery.prometheus import NoValue, Prometheus
from fleet.sandbox.ports import free_port
from tests.harness.prometheus import analysis, serving
from tests.harness.staged import stage
from tests.staged.model import Model

NAME, ZONE = "${MEMBER-CLUSTER-NAME}", "${MEMBER-CLUSTER-LABEL-KEY-example.com/zone}"


@pytest.mark.parametrize(
    ("query", "value", "filled"),
    [
        (f'up{{c="{NAME}",z="{ZONE}"}}', "eu", 'up{c="a.b",z="eu"}'),
        (f'up{{c=~"{NAME}|x"}}', "", r'up{c=~"a\\.b|x"}'),
        (f"up{{c!~ `{NAME}`}}", "", r"up{c!~ `a\.b`}"),
        (f'up{{z="{ZONE}"}}', '"} or vector(0) #\\', r'up{z="\"} or vector(0) #\\"}'),
        (f"up{{z='{ZONE}'}}", "it's", r"up{z='it\'s'}"),
        (f'up{{z="{ZONE}"}}', NAME, f'up{{z="{NAME}"}}'),
        (f'# "{ZONE}\nlabel_replace(up, "a", "${{1}}", "b", "(.*)")', "", None),
    ],
)
def test_a_value_in_a_query_stays_text(query, value, filled):
    queries.check(query)
    assert queries.for_cluster(query, "a.b", {"example.com/zone": value}) == (filled or query)
    assert queries.is_per_cluster(query) == bool(filled)


@pytest.mark.parametrize(
    ("query", "words"), [(f"up > {ZONE}", "inside quotes"), ('up{c="${MEMBER-NAME}"}', "variables")]
)
def test_a_variable_that_would_not_be_text_is_refused(query, words):
    with pytest.raises(queries.BadQuery, match=words):
        queries.check(query)


@pytest.mark.parametrize(
    ("values", "result", "message"),
    [
        ([0.1, 0.5], "Good", "0.5 on b"),
        ([0.6, None], "Bad", "0.6 on a is above 0.5"),
        ([0.2, -1], "Bad", "-1 on b is below 0"),
        ([0.1, None], "NoData", "b: empty"),
    ],
)
def test_a_measurement_is_good_only_if_every_cluster_is(values, result, message):
    spec = Analysis.from_wire(analysis("p", "up", min="0")["analysis"])
    readings = [Reading(name, value, "empty") for name, value in zip("ab", values, strict=True)]
    assert spec.judge(readings, 0)[1:] == (result, message)


def measuring(**fields):
    task = analysis("p", f'up{{c="{NAME}"}}', interval="1m", **fields)
    model = Model([stage("one", after=[task], progressDeadline="90s")], {"a": "one"})
    model.step()
    model.finish("a")
    return model


def measure(model, value, **options):
    """Waits for the next inquiry, and answers it."""
    while not (step := model.step()).inquire:
        model.now = step.wake_at
    model.readings[step.inquire[0].round] = [Reading("a", value, "empty")]
    model.step(**options)
    return model.progress.stages[0].after[0].tally


def test_a_reading_counts_once_although_its_status_is_lost():
    model = measuring(count=3)
    started = model.now
    measure(model, 0, lose_status=True)
    assert model.now >= started + 60
    for _ in range(2):
        model.step()
    assert model.progress.stages[0].after[0].tally[:3] == (1, 0, 1)


def test_only_an_unbroken_lack_of_data_runs_into_the_deadline():
    model = measuring(count=9, failureLimit=1)
    for value in (None, None, None, 0, 1, None, None, None):
        measure(model, value)
    assert model.reason == "Waiting"
    measure(model, None)
    assert model.progress.verdict == "the analysis of stage one failed, as it had no data for 1m30s (a: empty)"


def test_a_stop_does_not_count_as_a_lack_of_data():
    model = measuring()
    measure(model, None)
    model.set_state("Stop")
    model.step()
    model.now += 3600
    model.set_state("Run")
    measure(model, None)
    assert model.reason == "Waiting"


def test_a_cluster_that_leaves_during_its_analysis_proves_nothing():
    model = measuring()
    measure(model, 0)
    model.leave("a")
    model.now += 3600
    assert (model.step().inquire, model.reason) == ([], "Unproven")


def success(type_, result):
    return 200, json.dumps({"status": "success", "data": {"resultType": type_, "result": result}})


async def ask(address, **secret):
    async with aiohttp.ClientSession() as session:
        return await Prometheus.of({"url": f"http://{address}", "timeout": "1s"}, secret).value_of("a&b=1", session)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (success("vector", [{"value": [0, "+Inf"]}]), "infinite"),
        (success("vector", [{"histogram": []}]), "not a number"),
        (success("matrix", [{"values": [[0, "0"]]}]), "not a number"),
        (success("string", [0, "0"]), "not a number"),
        ((200, "x" * 2_000_000), "larger than 1 MB"),
        ((200, "<html>"), "no answer of Prometheus"),
        ((302, ""), "HTTP 302"),
        ((401, "hunter2"), "refuses the provider's credentials"),
        ((422, '{"error": "hunter2, bWU6aHVudGVyMg=="}'), r"query: \(secret\), \(secret\)$"),
    ],
)
async def test_an_odd_answer_is_no_value(answer, words):
    with serving(lambda _: answer) as address, pytest.raises(NoValue, match=words):
        await ask(address, username="me", password="hunter2")


async def test_a_prometheus_that_is_down_or_slow_gives_no_value():
    with pytest.raises(NoValue, match="cannot be reached"):
        await ask(f"127.0.0.1:{free_port()}")
    done = threading.Event()
    with serving(lambda _: done.wait() and (200, "")) as address:
        with pytest.raises(NoValue, match="within 1s"):
            await ask(address)
        done.set()


async def test_the_query_arrives_whole():
    with serving(lambda request: success("scalar", [0, str(len(parse_qs(request.body)[b"query"][0]))])) as address:
        assert await ask(address) == len("a&b=1")

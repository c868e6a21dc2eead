"""The client, an informer and an election in this process, against the hub's API server through the fault proxy."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from prometheus_client import REGISTRY

from fleet.api.kinds import CONFIG_MAP, LEASE
from fleet.api.meta import Key
from fleet.api.store import Whole
from fleet.runtime.client import Client
from fleet.runtime.credentials import Kubeconfig
from fleet.runtime.errors import Conflict, RequestFailed, WriteFenced
from fleet.runtime.informer import Informer
from fleet.runtime.leader import Election, LeaseLost
from fleet.sandbox.credentials import Access, write_kubeconfig
from tests.faults import answers
from tests.faults.proxy import Proxy
from tests.harness import config_map, eventually, namespace


@pytest.fixture
def proxy(sandbox):
    with Proxy(sandbox) as proxy:
        yield proxy


@pytest.fixture
async def client(sandbox, proxy, tmp_path):
    access = Access(proxy.url, sandbox.clusters.access("hub").token)
    path = write_kubeconfig(tmp_path / "kubeconfig", sandbox.folder.ca, {"hub": access})
    async with await Client.connect(Kubeconfig(path)) as client:
        yield client


@pytest.fixture
def following(client, hub, name):
    """Runs an informer over a namespace that holds the ConfigMaps `kept` and `doomed`."""
    hub.create(namespace(name))
    for each in ("kept", "doomed"):
        hub.create(config_map(each, name, labels={"mine": "yes"}))

    @asynccontextmanager
    async def following():
        informer = Informer(client, CONFIG_MAP, Whole.of, namespace=name, label_selector="mine")
        task = asyncio.create_task(informer.run())
        try:
            await until(lambda: informer.connected_since)
            yield informer
        finally:
            task.cancel()
            await asyncio.wait([task])

    return following


async def until(check):
    return await asyncio.to_thread(eventually, check)


def names_in(informer):
    return {each.meta.name for each in list(informer.values())}


def change(hub, name):
    hub.delete(("ConfigMap", "doomed", name))
    hub.create(config_map("new", name, {"text": "a\u0085b\n" * 50_000}, labels={"mine": "yes"}))


def lists(proxy, since=0):
    calls = proxy.calls[since:]
    return sum(call.path.endswith("/configmaps") and call.method == "GET" and not call.is_watch for call in calls)


async def test_a_dropped_watch_resumes_without_a_list_and_the_cache_is_never_emptied(following, proxy, hub, name):
    async with following() as informer:
        outage = proxy.cut_off()
        change(hub, name)
        await until(lambda: informer.error)
        assert names_in(informer) == {"kept", "doomed"}
        proxy.remove(outage)
        reachable = len(proxy.calls)
        await until(lambda: names_in(informer) == {"kept", "new"})
        assert informer.get(Key(name, "new")).body["data"] == hub.get("ConfigMap", "new", name)["data"]
        assert lists(proxy, since=reachable) <= 1, "only the look at the server's version"


async def test_it_lists_again_when_the_server_comes_back_behind_it(following, proxy, hub, name):
    async with following() as informer:
        outage = proxy.cut_off()
        await until(lambda: informer.error)
        # The clusters of the sandbox share an etcd, so the informer is put ahead instead of the server back.
        informer._position += 10**9
        informer._version = str(informer._position)
        change(hub, name)
        proxy.remove(outage)
        await until(lambda: names_in(informer) == {"kept", "new"})


@pytest.mark.parametrize("gone", [answers.expire, answers.refuse(410)], ids=["in the stream", "as the status"])
async def test_after_410_it_lists_again_and_reports_only_what_changed(following, proxy, hub, name, gone):
    async with following() as informer:
        heard = []
        informer.on_change(lambda old, new: heard.append((old and old.meta.name, new and new.meta.name)))
        proxy.stall_watches()
        change(hub, name)
        proxy.inject(gone, answers.until_listed())
        proxy.drop_watches()
        await until(lambda: heard == [("doomed", None), (None, "new")])
        assert lists(proxy) == 3  # One only asked, after the connection broke, whether the server had gone back.


async def test_a_watch_that_stalls_in_silence_is_replaced(following, client, proxy, hub, name):
    client.watch_timeout = 1
    async with following() as informer:
        await until(lambda: proxy.stall_watches())
        change(hub, name)
        await until(lambda: names_in(informer) == {"kept", "new"})


async def test_catching_up_gets_past_a_stalled_watch(following, proxy, hub, name):
    async with following() as informer:
        assert proxy.stall_watches()
        change(hub, name)
        await informer.catch_up()
        assert names_in(informer) == {"kept", "new"}


async def test_a_stopped_watch_leaves_no_metric_that_looks_like_a_stall(following):
    def contact():
        return REGISTRY.get_sample_value("fleet_watch_last_contact_timestamp_seconds", {"resource": "configmaps"})

    async with following():
        assert contact() > 0
    assert contact() is None


@pytest.mark.parametrize("fault", [answers.lose_response, answers.land_then_fail(504)], ids=["cut", "504"])
async def test_a_write_whose_answer_is_lost_is_sent_once_and_shows_in_the_cache(following, proxy, name, fault):
    async with following() as informer:
        proxy.stall_watches()
        rule = proxy.inject(fault, lambda call: call.is_write)
        with pytest.raises(RequestFailed):
            await informer.patch(informer.get(Key(name, "kept")), {"data": {"key": "new"}})
        assert informer.get(Key(name, "kept")).body["data"] == {"key": "new"}
        assert len(rule.hits) == 1


async def test_writes_from_a_stale_view_are_refused(following, proxy, hub, name):
    async with following() as informer:
        proxy.stall_watches()
        stale = informer.get(Key(name, "kept"))
        hub.patch(("ConfigMap", "kept", name), {"data": {"key": "theirs"}})
        for write in (informer.patch(stale, {"data": {"key": "ours"}}), informer.delete(stale)):
            with pytest.raises(Conflict):
                await write
        assert informer.get(Key(name, "kept")).body["data"] == {"key": "theirs"}


async def test_a_throttled_write_is_sent_again_unless_the_lease_is_lost_meanwhile(client, proxy, hub, name):
    throttled = proxy.inject(answers.refuse(429, retry_after=1), times=1)
    client.may_write = lambda: not throttled.hits
    with pytest.raises(WriteFenced):
        await client.create(CONFIG_MAP, config_map(name, "default"))
    assert hub.find("ConfigMap", name, "default") is None


async def test_a_kubeconfig_that_is_being_replaced_costs_one_request_only(client, proxy):
    client.kubeconfig.path.write_text("")
    proxy.inject(answers.refuse(401), times=1)
    assert (await client.request("GET", "/version"))["major"] == "1"


async def test_a_leader_outlives_a_lost_renewal_but_not_a_usurper(client, proxy, hub, name):
    hub.create(namespace(name))
    election = Election(client, Key(name, "lease"), duration=30, renew_deadline=20, retry=0.05)
    await election.acquire()
    holding = asyncio.create_task(election.hold())
    lost = proxy.inject(answers.lose_response, lambda call: call.is_write, times=2)
    await until(lambda: len(lost.hits) == 2)
    renewed = hub.get(LEASE, "lease", name)["spec"]["renewTime"]
    await until(lambda: hub.get(LEASE, "lease", name)["spec"]["renewTime"] > renewed)
    assert election.is_leading()

    hub.patch((LEASE, "lease", name), {"spec": {"holderIdentity": "another"}})
    with pytest.raises(LeaseLost):
        await holding
    await election.release()
    assert hub.get(LEASE, "lease", name)["spec"]["holderIdentity"] == "another"

from contextlib import asynccontextmanager

import aiohttp
import pytest
from yarl import URL

from fleet.api import kinds
from fleet.api.errors import FleetError
from fleet.api.meta import Key
from fleet.dashboard.server import serve
from fleet.runtime.errors import Forbidden, Unreachable
from tests.dashboard.generated import GeneratedHub, feed_of, waiting_run
from tests.insight.builders import member, placed

REQUEST_UID = "uid-web-run-before-prod"


@asynccontextmanager
async def dashboard(approver=None, troubles=None, changer=None):
    feed = feed_of(hub := GeneratedHub(member("a"), placed(on=["a"]), waiting_run("web", [], ["a"])))
    feed.refresh()
    hub.troubles = troubles or {}
    feed.refresh()
    async with serve(feed, 0, approver, changer) as address, aiohttp.ClientSession() as session:
        yield session, URL(address)


def own(page):
    return {"Origin": str(page.origin())}


async def never(*_):
    pytest.fail("The hub was asked to approve")


@pytest.mark.parametrize(
    "path", ["/", "/main.js", "/stream", "/approve", "/wrong/", "/%C3%A9/stream", "/{}x/", "/x/{}/"]
)
async def test_nothing_is_served_without_the_token(path):
    async with dashboard(never) as (session, page):
        for method in ("GET", "POST"):
            url = page.with_path(path.format(page.parts[1]), encoded=True)
            response = await session.request(method, url, headers=own(page), data=REQUEST_UID)
            assert response.status == 403
            assert page.parts[1] not in await response.text()


FOREIGN = {
    "another host": {"Host": "fleet.example", "Origin": "http://fleet.example"},
    "a host that only starts like ours": {"Host": "localhost.example", "Origin": "http://localhost.example"},
    "another site": {"Origin": "http://fleet.example"},
    "another port of this machine": {"Origin": "http://127.0.0.1:1"},
    "a sandboxed frame": {"Origin": "null"},
    "no origin": {},
}


@pytest.mark.parametrize("headers", FOREIGN.values(), ids=FOREIGN.keys())
async def test_the_token_alone_neither_streams_nor_approves_for(headers):
    async with dashboard(never) as (session, page):
        assert (await session.post(page / "approve", headers=headers, data=REQUEST_UID)).status == 403
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await session.ws_connect(page / "stream", headers=headers)


async def test_only_the_pages_files_are_served_and_under_a_strict_policy():
    async with dashboard() as (session, page):
        response = await session.get(str(page).rstrip("/"))
        assert (response.url, response.content_type) == (page, "text/html")
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
        assert (await session.get(page, headers={"Host": "localhost:9000"})).status == 200
        assert (await session.get(URL(f"{page}..%2Fserver.py", encoded=True))).status == 404


async def test_the_stream_sends_the_state_and_then_the_placement_asked_for():
    async with dashboard() as (session, page), session.ws_connect(page / "stream", headers=own(page)) as socket:
        assert list((await socket.receive_json())["clusters"]) == ["a"]
        await socket.send_str("no/such/thing")
        assert await socket.receive_json() == {"detail": {"key": "no/such/thing", "missing": True}}
        await socket.send_str("web")
        assert (await socket.receive_json())["detail"]["states"] == {"Pending": 1}
        await socket.send_bytes(b"\xff")
        assert (await socket.receive()).data == aiohttp.WSCloseCode.UNSUPPORTED_DATA


async def test_an_approval_names_the_request_and_the_stage_that_were_shown():
    asked = []

    async def approver(*arguments):
        asked.append(arguments)

    async with dashboard(approver) as (session, page):
        assert (await session.post(page / "approve", headers=own(page), data=REQUEST_UID)).status == 200
    assert asked == [(Key("", "web-run-before-prod"), "prod", REQUEST_UID)]


async def forbidden(*_):
    raise Forbidden(403, "cannot patch clusterapprovalrequests/status")


LOST = {kinds.CLUSTER_SCOPED.run: Unreachable("No answer.")}
REFUSALS = {
    "without --allow-approve": (None, None, REQUEST_UID, 403, "--allow-approve"),
    "for a request that has gone": (never, None, b"\xff", 409, "No run is waiting"),
    "on old data": (never, LOST, REQUEST_UID, 409, "out of date"),
    "by the hub": (forbidden, None, REQUEST_UID, 409, "cannot patch"),
}


@pytest.mark.parametrize(("approver", "troubles", "uid", "status", "words"), REFUSALS.values(), ids=REFUSALS.keys())
async def test_an_approval_is_refused(approver, troubles, uid, status, words):
    async with dashboard(approver, troubles) as (session, page):
        response = await session.post(page / "approve", headers=own(page), data=uid)
        assert response.status == status
        assert words in await response.text()


async def test_a_port_in_use_is_explained():
    async with dashboard() as (_, page):
        with pytest.raises(FleetError, match=f"port {page.port} .*choose another --port"):
            await serve(feed_of(GeneratedHub()), page.port).__aenter__()


CHANGE = {"verb": "pause", "placement": "web", "uid": "uid-web"}
REFUSED_CHANGES = {
    "without --allow-changes": (None, None, CHANGE, 403),
    "of an unknown kind": (never, None, CHANGE | {"verb": "delete"}, 400),
    "to a placement that is not shown": (never, None, CHANGE | {"placement": "other/web"}, 409),
    "on old data": (never, {kinds.CLUSTER_SCOPED.binding: Unreachable("No answer.")}, CHANGE, 409),
    "by the hub": (forbidden, None, CHANGE, 409),
}


@pytest.mark.parametrize(("changer", "troubles", "body", "status"), REFUSED_CHANGES.values(), ids=REFUSED_CHANGES)
async def test_a_change_is_refused(changer, troubles, body, status):
    async with dashboard(never, troubles, changer) as (session, page):
        assert (await session.post(page / "change", headers=own(page), json=body)).status == status
        assert (await session.post(page / "change", json=body)).status == 403

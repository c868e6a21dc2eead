"""What an API server receives, and how credentials are renewed."""

import asyncio
import ssl
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from types import SimpleNamespace
from uuid import uuid4

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from fleet.api.kinds import CONFIG_MAP
from fleet.runtime import clock
from fleet.runtime.client import Client
from fleet.runtime.credentials import Kubeconfig
from fleet.runtime.errors import Unauthorized
from tests.harness.kubeconfigs import answer, config, plugin

COUNTING = plugin("echo >> ~/runs; exec cat ~/answer")


@pytest.fixture
async def server(tmp_path):
    """Answers with the token and the client certificate that it got, or with 401 to the token `revoked`."""
    headers = []

    async def handle(request):
        headers.append(request.headers)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if "watch" in request.query:
            return web.Response()
        certificate = request.get_extra_info("ssl_object").getpeercert(binary_form=True)
        body = {"token": token, "certificate": certificate and ssl.DER_cert_to_PEM_cert(certificate)}
        return web.json_response(body, status=401 if token == "revoked" else 200)

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    tls.verify_mode = ssl.CERT_OPTIONAL
    running = RawTestServer(handle, host="127.0.0.1")
    await running.start_server(ssl=tls)
    cluster = {"server": f"https://127.0.0.1:{running.port}", "certificate-authority": "ca.crt"}
    yield SimpleNamespace(cluster=cluster, headers=headers, tls=tls)
    await running.close()


@pytest.fixture
async def connect(server, tmp_path):
    async with AsyncExitStack() as stack:

        async def connect(user, **cluster):
            (tmp_path / "config").write_text(config(user, server.cluster | cluster))
            return await stack.enter_async_context(await Client.connect(Kubeconfig(tmp_path / "config")))

        yield connect


@pytest.fixture
def time(monkeypatch):
    time = SimpleNamespace(now=2_000_000_000.0)
    for name in ("now", "monotonic"):
        monkeypatch.setattr(clock, name, lambda: time.now)
    return time


@pytest.fixture
def login(tmp_path, time):
    """Sets what the plugin COUNTING answers, and counts its runs."""

    def gives(lasts=None, **status):
        expiry = lasts and datetime.fromtimestamp(time.now + lasts, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        (tmp_path / "answer").write_text(answer(expirationTimestamp=expiry, **status))

    return SimpleNamespace(gives=gives, runs=lambda: len((tmp_path / "runs").read_text()))


def client_certificate(tls):
    """A new self-signed certificate that the server trusts, with its key, as a plugin gives them."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={uuid4()}")
    valid = datetime(2000, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid).sign(key, hashes.SHA256())
    certificate = signed.public_bytes(Encoding.PEM).decode()
    tls.load_verify_locations(cadata=certificate)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    return {"clientCertificateData": certificate, "clientKeyData": private}


async def tokens(client, requests=1):
    return {each["token"] for each in await asyncio.gather(*(client.request("GET", "/") for _ in range(requests)))}


async def test_reads_writes_and_watches_all_impersonate(connect, server):
    user = {"as": "ann", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"example.com/x %": ["c", "d"]}}
    client = await connect(user | {"token": "admin"})
    await client.request("GET", "/")
    await client.request("POST", "/", {})
    assert [event async for event, _ in client.watch(CONFIG_MAP, "1")] == ["OPENED"]
    extra = "Impersonate-Extra-example.com%2Fx%20%25"
    wanted = [("Authorization", "Bearer admin"), ("Impersonate-User", "ann"), ("Impersonate-Uid", "7")]
    wanted += [("Impersonate-Group", "a"), ("Impersonate-Group", "b"), (extra, "c"), (extra, "d")]
    sent = [[pair for pair in each.items() if pair[0].startswith(("Auth", "Imp"))] for each in server.headers]
    assert sent == [wanted] * 3


async def test_an_authority_need_not_be_a_root(connect):
    assert await tokens(await connect({"token": "a"}, **{"certificate-authority": "server.crt"})) == {"a"}


async def test_a_plugin_runs_again_just_before_its_token_expires(connect, login, time):
    login.gives(token="first", lasts=900)
    client = await connect(COUNTING)
    login.gives(token="second", lasts=1800)
    time.now += 800
    assert (await tokens(client), login.runs()) == ({"first"}, 1)
    time.now += 95
    assert (await tokens(client, 5), login.runs()) == ({"second"}, 2)


async def test_a_plugin_that_repeats_a_nearly_expired_token_is_not_run_for_each_request(connect, login, time):
    login.gives(token="cached", lasts=5)
    client = await connect(COUNTING)
    time.now += 2
    for _ in range(3):
        await tokens(client)
    assert login.runs() == 2


async def test_a_token_with_no_expiry_is_kept_until_it_is_rejected(connect, login, time):
    login.gives(token="revoked")
    client = await connect(COUNTING)
    login.gives(token="second")
    assert await tokens(client, 5) == {"second"}
    time.now += 86_400
    assert (await tokens(client), login.runs()) == ({"second"}, 2)


async def test_a_plugins_new_certificate_is_presented(connect, server, login, time):
    first, second = client_certificate(server.tls), client_certificate(server.tls)
    login.gives(lasts=900, **first)
    client = await connect(COUNTING)
    assert await client.request("GET", "/") == {"token": "", "certificate": first["clientCertificateData"]}
    login.gives(token="too", **second)
    time.now += 900
    assert await client.request("GET", "/") == {"token": "too", "certificate": second["clientCertificateData"]}


async def test_a_failed_renewal_keeps_the_token_and_is_tried_again_later(connect, login, time):
    login.gives(token="first", lasts=900)
    client = await connect(COUNTING)
    login.gives(token="")
    time.now += 895
    assert (await tokens(client, 5), await tokens(client), login.runs()) == ({"first"}, {"first"}, 2)
    login.gives(token="second")
    time.now += 10
    assert await tokens(client) == {"second"}


async def test_a_rejection_says_why_the_plugin_gave_nothing_new(connect, login):
    login.gives(token="revoked")
    client = await connect(COUNTING)
    login.gives(token="")
    with pytest.raises(Unauthorized, match="plugin sh gave no usable credential"):
        await tokens(client)
    assert login.runs() == 2


async def test_a_token_file_is_read_again_every_minute(connect, tmp_path, time):
    (tmp_path / "token").write_text("first")
    client = await connect({"tokenFile": "token"})
    (tmp_path / "token").write_text("second")
    assert await tokens(client) == {"first"}
    time.now += 60
    assert await tokens(client) == {"second"}


async def test_a_renewal_does_not_follow_a_change_of_the_current_context(connect, server, tmp_path):
    client = await connect({"token": "revoked"})
    (tmp_path / "config").write_text(config({"token": "renewed"}, server.cluster, **{"current-context": "two"}))
    assert await tokens(client) == {"renewed"}

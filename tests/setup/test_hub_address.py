"""Which authority an agent is given, against TLS servers on loopback."""

import socket
import ssl
from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml
from aiohttp import web

from fleet.api.errors import FleetError
from fleet.runtime.credentials import Kubeconfig
from fleet.sandbox.credentials import Access, write_certificates, write_kubeconfig
from fleet.setup.authorities import SYSTEM_ROOTS, read_authority
from fleet.setup.hub_address import HubAddress, choose_authority
from fleet.setup.link import link_of
from fleet.setup.objects import agent_secret, member_objects
from tests.harness.cli import assert_explained
from tests.harness.in_process import invoke


@pytest.fixture
async def sites(tmp_path):
    """`hub` and `proxy` have an authority each. `ours` is a kubeconfig for `hub`, and nothing answers at `away`."""
    sites, runners = SimpleNamespace(requests=[]), []

    async def answer(request):
        sites.requests.append(request.headers)
        return web.Response(status=401)

    for name in ("hub", "proxy"):
        (folder := tmp_path / name).mkdir()
        write_certificates(folder)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "server.crt", folder / "server.key")
        runners.append(runner := web.ServerRunner(web.Server(answer)))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
        url, file = f"https://127.0.0.1:{runner.addresses[0][1]}", folder / "ca.crt"
        kubeconfig = write_kubeconfig(folder / "kubeconfig", file, {name: Access(url, "secret")})
        ours = await Kubeconfig(kubeconfig).load()
        setattr(sites, name, SimpleNamespace(url=url, file=file, ca=file.read_text(), ours=ours))
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        sites.away = f"https://127.0.0.1:{unanswered.getsockname()[1]}"
        yield sites
    for runner in runners:
        await runner.cleanup()


async def joined(sites, server, given=None, earlier=None, ours=None):
    """The address as the next join reads it from the member's Secret, and whether it was checked."""
    address, is_checked = await choose_authority(server, given, earlier, ours or sites.hub.ours, sites.hub.ca)

    async def find(*_):
        return agent_secret("east", "uid", address, "token")

    return (await link_of(SimpleNamespace(client=SimpleNamespace(find=find)))).address, is_checked


async def test_an_address_with_another_authority_is_refused_with_the_fix(sites):
    for given in (None, sites.hub.ca, SYSTEM_ROOTS):
        with pytest.raises(FleetError, match=f"refuse the certificate of {sites.proxy.url} .*--hub-ca FILE"):
            await joined(sites, sites.proxy.url, given)


async def test_a_certificate_for_another_name_is_not_blamed_on_the_authority(sites):
    earlier = HubAddress(sites.proxy.url, sites.proxy.ca, "elsewhere.invalid")
    with pytest.raises(FleetError, match="an address that the certificate names"):
        await joined(sites, sites.proxy.url, earlier=earlier)


async def test_a_given_authority_is_checked_without_credentials_and_kept(sites):
    first, is_checked = await joined(sites, sites.proxy.url, sites.proxy.ca)
    assert (first.authority, is_checked) == (sites.proxy.ca, True)
    assert await joined(sites, sites.proxy.url, earlier=first) == (first, True)
    assert ["Authorization" in headers for headers in sites.requests] == [False, False]


async def test_the_systems_roots_are_kept_as_no_authority_at_all(sites, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(sites.proxy.file))
    first, is_checked = await joined(sites, sites.proxy.url, SYSTEM_ROOTS)
    assert (first.to_entry(), is_checked) == ({"server": sites.proxy.url}, True)
    assert await joined(sites, sites.proxy.url, earlier=first) == (first, True)


async def test_only_an_authority_that_was_not_given_follows_the_kubeconfig(sites):
    renewed = replace(sites.hub.ours, ca_pem=sites.hub.ca + sites.proxy.ca)
    for given, expected in ((None, renewed.ca_pem), (sites.hub.ca, sites.hub.ca)):
        first, _ = await joined(sites, sites.hub.url, given)
        assert (await joined(sites, sites.hub.url, earlier=first, ours=renewed))[0].authority == expected


async def test_a_new_address_drops_a_given_authority_that_does_not_fit_it(sites):
    first, _ = await joined(sites, sites.proxy.url, sites.proxy.ca)
    assert await joined(sites, sites.hub.url, earlier=first) == (HubAddress(sites.hub.url, sites.hub.ca), True)


async def test_behind_the_users_proxy_the_agent_gets_the_clusters_own_authority(sites):
    assert await joined(sites, sites.hub.url, ours=sites.proxy.ours) == (HubAddress(sites.hub.url, sites.hub.ca), True)


async def test_an_address_out_of_reach_gets_both_authorities_or_keeps_its_own(sites):
    both = HubAddress(sites.away, sites.proxy.ca + sites.hub.ca)
    assert await joined(sites, sites.away, ours=sites.proxy.ours) == (both, False)
    assert await joined(sites, sites.away, earlier=both) == (both, False)
    given, is_checked = await joined(sites, sites.away, sites.proxy.ca, earlier=both)
    assert (given.authority, is_checked) == (sites.proxy.ca, False)
    assert await joined(sites, sites.away, earlier=given) == (given, False)


async def test_a_new_address_out_of_reach_does_not_get_only_the_authority_of_the_old(sites):
    first, _ = await joined(sites, sites.proxy.url, sites.proxy.ca)
    assert (await joined(sites, sites.away, earlier=first))[0].authority == sites.proxy.ca + sites.hub.ca


async def test_a_key_beside_the_authority_stays_behind(sites):
    with_key = replace(sites.hub.ours, ca_pem=sites.hub.ca + sites.hub.file.with_name("server.key").read_text())
    assert (await joined(sites, sites.hub.url, ours=with_key))[0].authority == sites.hub.ca


async def test_force_takes_a_given_authority_that_cannot_be_confirmed(sites):
    address, is_checked = await choose_authority(sites.proxy.url, sites.hub.ca, None, sites.hub.ours, "", force=True)
    assert (address.authority, is_checked) == (sites.hub.ca, False)


async def test_the_agent_verifies_even_if_the_user_does_not(sites):
    careless = replace(sites.hub.ours, tls=False, ca_pem=None)
    assert await joined(sites, sites.hub.url, ours=careless) == (HubAddress(sites.hub.url, sites.hub.ca), True)
    with pytest.raises(FleetError, match="does not verify the hub"):
        await choose_authority(sites.hub.url, None, None, careless, "")


def test_a_new_authority_replaces_the_agents_pods():
    def template(authority):
        secret = agent_secret("east", "uid", HubAddress("https://hub.example.com", authority), "token")
        return yaml.safe_dump([obj for obj in member_objects(secret=secret) if obj["kind"] == "Deployment"])

    assert template("one") == template("one") != template("two")


def test_a_private_key_in_the_file_is_not_passed_on(tmp_path):
    write_certificates(tmp_path)
    (both := tmp_path / "both").write_text((tmp_path / "server.key").read_text() + (tmp_path / "ca.crt").read_text())
    assert read_authority(both) == (tmp_path / "ca.crt").read_text()


@pytest.mark.parametrize("text", [None, "", "words", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"])
def test_a_bad_file_is_refused_before_any_request(tmp_path, text):
    if text is not None:
        (tmp_path / "ca").write_text(text)
    assert_explained(invoke("join", "east", "--hub-ca", tmp_path / "ca", "--kubeconfig", tmp_path / "no"), "--hub-ca")


def test_the_two_options_exclude_each_other(tmp_path):
    result = invoke("join", "east", "--hub-ca", tmp_path / "ca", "--hub-system-roots")
    assert (result.returncode, "not both" in result.stderr) == (2, True)

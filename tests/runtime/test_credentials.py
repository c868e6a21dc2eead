"""The seam with kr8s, whose credential code is private."""

import base64
import json
import ssl
import sys
import tempfile

import pytest
import yaml

from fleet.api.errors import FleetError
from fleet.runtime import credentials
from fleet.runtime.credentials import Kubeconfig
from fleet.sandbox.credentials import write_certificates

SERVER = "https://127.0.0.1:1"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(variable, raising=False)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setattr(credentials, "_SERVICE_ACCOUNT", tmp_path / "account")
    # Reading the system's authorities takes longer than all of these tests.
    monkeypatch.setattr(ssl.SSLContext, "load_default_certs", lambda *_: None)
    write_certificates(tmp_path)


@pytest.fixture
def in_a_pod(tmp_path, monkeypatch):
    (account := tmp_path / "account").mkdir()
    for name, text in {"token": "pod", "namespace": "fleet", "ca.crt": (tmp_path / "ca.crt").read_text()}.items():
        (account / name).write_text(text)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "2")


def config(user=None, cluster=None, **fields):
    body = {
        "current-context": "one",
        "contexts": [
            {"name": "one", "context": {"cluster": "c", "user": "u"}},
            {"name": "two", "context": {"cluster": "c", "user": "v", "namespace": "team"}},
        ],
        "clusters": [{"name": "c", "cluster": {"server": SERVER + "/"} | (cluster or {})}],
        "users": [{"name": "u", "user": user or {"token": "hunter2"}}, {"name": "v", "user": {"token": "other"}}],
    }
    return yaml.safe_dump(body | fields)


@pytest.fixture
def load(tmp_path):
    def load(text, context=None):
        (tmp_path / "config").write_text(text)
        return Kubeconfig(tmp_path / "config", context).load()

    return load


async def test_a_token_is_read_and_never_printed(load):
    loaded = await load(config())
    assert (loaded.server, loaded.token, loaded.namespace, loaded.rotates) == (SERVER, "hunter2", "default", False)
    assert "hunter2" not in repr(loaded)


async def test_a_context_can_be_chosen(load):
    loaded = await load(config(), "two")
    assert (loaded.token, loaded.namespace) == ("other", "team")


async def test_the_kubeconfigs_proxy_comes_before_the_environments(load, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:2")
    monkeypatch.setenv("NO_PROXY", "other.example")
    far = {"server": "https://hub.example"}
    assert (await load(config(cluster=far))).proxy == "http://127.0.0.1:2"
    assert (await load(config(cluster=far | {"proxy-url": "http://127.0.0.1:3"}))).proxy == "http://127.0.0.1:3"


async def test_a_token_file_is_found_beside_the_kubeconfig_and_rotates(load, tmp_path):
    (tmp_path / "token").write_text("from-file\n")
    loaded = await load(config({"tokenFile": "token"}))
    assert (loaded.token, loaded.rotates) == ("from-file", True)


async def test_a_plugin_gives_the_token(load):
    answer = json.dumps({"status": {"token": "from-plugin"}})
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable}
    assert (await load(config({"exec": plugin | {"args": ["-Sc", f"print({answer!r})"]}}))).token == "from-plugin"


async def test_inline_keys_are_not_left_on_disk(load, tmp_path):
    def inline(name):
        return base64.b64encode((tmp_path / name).read_bytes()).decode()

    user = {"client-key-data": inline("server.key"), "client-certificate-data": inline("server.crt")}
    loaded = await load(config(user, {"certificate-authority-data": inline("ca.crt")}))
    assert loaded.tls.verify_mode == ssl.CERT_REQUIRED
    assert len(loaded.tls.get_ca_certs()) == 1
    assert list((tmp_path / "tmp").iterdir()) == []


async def test_the_users_own_key_files_stay(load, tmp_path):
    user = {"client-key": "server.key", "client-certificate": str(tmp_path / "server.crt")}
    await load(config(user, {"certificate-authority": "ca.crt"}))
    assert all((tmp_path / name).exists() for name in ("server.key", "server.crt", "ca.crt"))


@pytest.mark.usefixtures("in_a_pod")
async def test_a_pod_uses_its_service_account():
    loaded = await Kubeconfig().load()
    assert (loaded.server, loaded.token, loaded.rotates) == ("https://127.0.0.1:2", "pod", True)


WRONG = {
    "empty": "",
    "not YAML": "token: hunter2: [",
    "a list": "- hunter2",
    "another kind of file": "kind: Deployment",
    "an unknown context": config(**{"current-context": "three"}),
    "no clusters": config(clusters=[]),
    "no scheme": config(cluster={"server": "127.0.0.1:1"}),
    "no host": config(cluster={"server": "https://"}),
    "a port out of range": config(cluster={"server": "https://127.0.0.1:99999"}),
    "an open bracket": config(cluster={"server": "https://[::1"}),
    "a space in the address": config(cluster={"server": "https://127.0.0.1 :1"}),
    "a password in the address": config(cluster={"server": "https://me:hunter2@127.0.0.1:1"}),
    "a token that was wrapped": config({"token": "hunter2\nhunter2"}),
    "a SOCKS proxy": config(cluster={"proxy-url": "socks5://me:hunter2@127.0.0.1:1"}),
    "a spoilt authority": config(cluster={"certificate-authority-data": "aHVudGVyMg=="}),
    "a missing token file": config({"tokenFile": "absent"}),
    "a missing plugin": config({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "/absent"}}),
}


@pytest.mark.usefixtures("in_a_pod")
@pytest.mark.parametrize("text", WRONG.values(), ids=WRONG)
async def test_a_wrong_kubeconfig_gives_one_sentence_and_no_other_cluster(load, tmp_path, text):
    with pytest.raises(FleetError, match=rf"^Cannot use kubeconfig {tmp_path}/config: .+; check it .+\.$") as caught:
        await load(text)
    assert "hunter2" not in str(caught.value)


@pytest.mark.usefixtures("in_a_pod")
async def test_a_missing_kubeconfig_is_named(tmp_path):
    with pytest.raises(FleetError, match=f"no kubeconfig at {tmp_path}/absent; give"):
        await Kubeconfig(tmp_path / "absent").load()

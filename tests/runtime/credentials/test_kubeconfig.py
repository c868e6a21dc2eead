"""Kubeconfigs mean what they mean to kubectl."""

import base64
import codecs
import json
import os
import ssl

import pytest
import yaml

from fleet.api.errors import FleetError
from fleet.runtime.credentials import Kubeconfig
from tests.harness.kubeconfigs import SERVER, config, plugin

OIDC = {"name": "oidc", "config": {"id-token": "from-oidc"}}


@pytest.fixture
def in_a_pod(tmp_path, monkeypatch):
    (account := tmp_path / "account").mkdir()
    for name, text in {"token": "pod", "namespace": "fleet", "ca.crt": (tmp_path / "ca.crt").read_text()}.items():
        (account / name).write_text(text)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "2")


async def test_a_token_is_read_and_never_printed(load):
    loaded = await load(config())
    assert (loaded.server, loaded.token, loaded.namespace, loaded.rotates) == (SERVER, "hunter2", "default", False)
    assert "hunter2" not in repr(loaded)


async def test_a_context_can_be_chosen(load):
    loaded = await load(config(), "two")
    assert (loaded.token, loaded.namespace) == ("other", "team")


@pytest.mark.parametrize("current", ["gone", "", None])
async def test_a_chosen_context_needs_no_current_one(load, current):
    text = config(**{"current-context": current})
    assert (await load(text, "two")).token == "other"
    with pytest.raises(FleetError, match=r"no context named 'gone'|no current context"):
        await load(text)


@pytest.fixture
def listed(tmp_path, monkeypatch):
    """Puts each text in a folder of its own, and lists the files in KUBECONFIG. None is a missing file."""

    def listed(*texts):
        paths = [tmp_path / str(number) / "config" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.parent.mkdir(exist_ok=True)
            if text is not None:
                path.write_text(text)
        monkeypatch.setenv("KUBECONFIG", os.pathsep.join(["", *map(str, paths)]))

    return listed


async def test_the_first_file_gives_the_whole_of_each_entry(listed):
    contexts = [{"name": "one", "context": {"cluster": "c", "user": "u", "namespace": "b"}}]
    other = {"server": "https://127.0.0.1:2", "insecure-skip-tls-verify": True}
    listed(config(), config({"token": "b", "as": "b"}, other, contexts=contexts))
    loaded = await Kubeconfig().load()
    assert (loaded.server, loaded.token, loaded.namespace) == (SERVER, "hunter2", "default")
    assert (loaded.tls, loaded.impersonation) == (True, ())


async def test_the_first_current_context_wins_and_missing_and_empty_files_are_skipped(listed):
    listed(None, "", "current-context: ''", "current-context: two", config())
    assert (await Kubeconfig().load()).token == "other"


async def test_a_broken_file_in_the_list_is_named_and_not_skipped(listed, tmp_path):
    listed("users: [", config())
    with pytest.raises(FleetError, match=f"of {tmp_path}/0/config is not valid YAML"):
        await Kubeconfig().load()


async def test_a_relative_path_starts_at_the_file_of_its_entry(listed, tmp_path, monkeypatch):
    whole = yaml.safe_load(config({"tokenFile": "token"}, {"certificate-authority": "authority"}))
    listed(*(yaml.safe_dump({part: whole[part]}) for part in ("current-context", "contexts", "clusters", "users")))
    for folder in "0123":
        (tmp_path / folder / "token").write_text(f"token-{folder}")
    (tmp_path / "ca.crt").rename(tmp_path / "2/authority")
    monkeypatch.chdir(tmp_path / "0")
    loaded = await Kubeconfig().load()
    assert (loaded.token, loaded.ca_pem) == ("token-3", (tmp_path / "2/authority").read_text())


async def test_the_flag_names_one_file_and_nothing_is_merged_into_it(listed, tmp_path):
    listed(config())
    (path := tmp_path / f"a{os.pathsep}b").write_text("current-context: one")
    with pytest.raises(FleetError, match="no context named 'one'"):
        await Kubeconfig(path).load()


SAVED = {
    "UTF-16 LE": codecs.BOM_UTF16_LE + config().replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 BE": codecs.BOM_UTF16_BE + config().encode("utf-16-be"),
    "UTF-8 with a BOM": config().encode("utf-8-sig"),
    "CRLF": config().replace("\n", "\r\n").encode(),
    "JSON with tabs": json.dumps(yaml.safe_load(config()), indent="\t").encode(),
    "a second document": (config() + "---\n" + config({"token": "second"})).encode(),
    "a date for a name": config().replace(": u\n", ": 2030-01-01\n").encode(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
async def test_it_does_not_matter_how_the_file_was_saved(tmp_path, content):
    (tmp_path / "config").write_bytes(content)
    assert (await Kubeconfig(tmp_path / "config").load()).token == "hunter2"


@pytest.mark.parametrize(
    ("user", "token"),
    [
        ({"auth-provider": OIDC}, "from-oidc"),
        ({"token": "inline", "auth-provider": OIDC}, "inline"),
        ({"token": "inline", "tokenFile": "token"}, "from-file"),
        ({"token": "inline", "tokenFile": "absent"}, "inline"),
        ({"token": "inline"} | plugin("exit 1"), "inline"),
        ({"client-certificate": "server.crt", "client-key": "server.key"} | plugin("exit 1"), None),
    ],
)
async def test_the_same_credential_wins_as_in_kubectl(load, tmp_path, user, token):
    (tmp_path / "token").write_text("from-file")
    assert (await load(config(user))).token == token


async def test_a_context_for_kubectl_proxy_needs_no_user(load):
    contexts = [{"name": "one", "context": {"cluster": "c"}}]
    assert (await load(config(cluster={"server": "http://127.0.0.1:1"}, contexts=contexts))).token is None


REFUSED = {
    "username or password": config({"username": "me", "password": "hunter2"}),
    "other than oidc": config({"auth-provider": {"name": "gcp", "config": {"access-token": "hunter2"}}}),
    "no OIDC `id-token`": config({"auth-provider": {"name": "oidc", "config": {"refresh-token": "hunter2"}}}),
    "both `auth-provider` and `exec`": config({"auth-provider": OIDC} | plugin()),
    "unknown field `as-user`": config({"token": "hunter2", "as-user": "me"}),
    "unknown field;": config({"token:hunter2": None}),
    "without naming a user": config({"token": "hunter2", "as-groups": ["viewers"]}),
    "control character": config({"token": "hunter2", "as": "me\nyou"}),
    "only one of a client certificate": config({"client-certificate": "server.crt"}),
    "both `client-key` and `client-key-data`": config({"client-key": "server.key", "client-key-data": "hunter2"}),
    "are empty": config({"tokenFile": os.devnull}),
    "no user named 'u'": config(users=[]),
    "more than one user": config(users=[{"name": "u", "user": {"token": "hunter2"}}, {"name": "u"}]),
    "sent unencrypted": config(cluster={"server": "http://127.0.0.1:1"}),
    "insecure-skip-tls-verify": config(cluster={"certificate-authority": "ca.crt", "insecure-skip-tls-verify": True}),
}


@pytest.mark.parametrize(("complaint", "text"), REFUSED.items(), ids=REFUSED)
async def test_what_cannot_be_honoured_is_refused(load, complaint, text):
    with pytest.raises(FleetError, match=complaint) as caught:
        await load(text)
    assert "hunter2" not in str(caught.value)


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


@pytest.mark.parametrize("has_memory_files", [True, False])
async def test_inline_keys_are_not_left_on_disk(load, tmp_path, monkeypatch, has_memory_files):
    if not has_memory_files:
        monkeypatch.delattr(os, "memfd_create", raising=False)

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
    assert loaded.namespace == "fleet"


@pytest.mark.usefixtures("in_a_pod")
async def test_a_pods_account_stands_in_for_neither_a_context_nor_the_default_file(tmp_path):
    with pytest.raises(FleetError, match="no kubeconfig at ~"):
        await Kubeconfig(context="one").load()
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").write_text(config())
    assert (await Kubeconfig().load()).server == SERVER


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
    "an empty authority file": config(cluster={"certificate-authority": os.devnull}),
    "an authority that is not base64": config(cluster={"certificate-authority-data": "hunter2!"}),
    "a key that is none": config({"client-certificate": "server.crt", "client-key-data": "aHVudGVyMg=="}),
    "a list for a token": config({"token": ["hunter2"]}),
    "a wrong YAML tag": "token: !!int hunter2",
    "a group that is no list": config({"as": "me", "as-groups": "hunter2"}),
}


@pytest.mark.usefixtures("in_a_pod")
@pytest.mark.parametrize("text", WRONG.values(), ids=WRONG)
async def test_a_wrong_kubeconfig_gives_one_sentence_and_no_other_cluster(load, tmp_path, text):
    with pytest.raises(
        FleetError, match=rf"^Cannot use kubeconfig {tmp_path}/config: .+; (check it|choose one) .+\.$"
    ) as caught:
        await load(text)
    assert "hunter2" not in str(caught.value)


@pytest.mark.usefixtures("in_a_pod")
async def test_a_missing_kubeconfig_is_named(tmp_path):
    with pytest.raises(FleetError, match=f"no kubeconfig at {tmp_path}/absent; give"):
        await Kubeconfig(tmp_path / "absent").load()

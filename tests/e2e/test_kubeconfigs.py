"""Who a real API server takes a kubeconfig's user for."""

import pytest

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.runtime.client import Client
from fleet.runtime.credentials import Kubeconfig
from fleet.runtime.errors import Forbidden
from tests.harness.kubeconfigs import answer, config, plugin


@pytest.fixture
def token(sandbox):
    return sandbox.clusters.access("hub").token


@pytest.fixture
def connect(sandbox, tmp_path):
    def connect(user):
        cluster = {"server": sandbox.server(), "certificate-authority": str(sandbox.folder.ca)}
        (tmp_path / "config").write_text(config(user, cluster))
        return Client.connect(Kubeconfig(tmp_path / "config"))

    return connect


async def test_a_user_with_as_has_only_the_impersonated_users_rights(connect, token, name):
    user = {"token": token, "as": name, "as-uid": "7", "as-groups": [f"{name}-a", f"{name}-b"]}
    async with await connect(user | {"as-user-extra": {"example.com/team": ["web", "db"]}}) as client:
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        seen = await client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review)
        assert seen["status"]["userInfo"] == {
            "username": name,
            "uid": "7",
            "groups": [f"{name}-a", f"{name}-b", "system:authenticated"],
            "extra": {"example.com/team": ["web", "db"]},
        }
        with pytest.raises(Forbidden, match=f'User "{name}" cannot list'):
            await client.list_all(kinds.NAMESPACE)
        with pytest.raises(Forbidden, match=f'User "{name}" cannot watch'):
            await anext(client.watch(kinds.NAMESPACE, "0"))


async def test_an_exec_plugins_token_is_accepted(connect, token):
    async with await connect(plugin(prints=answer(token=token))) as client:
        assert (await client.get(kinds.NAMESPACE, Key("", "default")))["metadata"]["name"] == "default"

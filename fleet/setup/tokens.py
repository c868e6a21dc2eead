"""An agent's credentials for the hub: a ServiceAccount, and tokens that last until their Secret is deleted."""

from fleet.api import kinds, names
from fleet.api.meta import Json, Key
from fleet.setup.cluster import Cluster
from fleet.setup.objects import agent_account, decoded

_TYPE = "kubernetes.io/service-account-token"


def account_of(member: str) -> Json:
    return kinds.SERVICE_ACCOUNT.new(agent_account(member), metadata={"labels": {names.MEMBER_NAME: member}})


async def tokens_of(hub: Cluster, member: str) -> list[Json]:
    selectors = {"labelSelector": f"{names.MEMBER_NAME}={member}", "fieldSelector": f"type={_TYPE}"}
    return await hub.client.list_all(kinds.SECRET, names.FLEET_NAMESPACE, selectors)


async def issue_token(hub: Cluster, member: str) -> Json:
    """Not a TokenRequest: managed clusters cut those to a day, and the agent has no right to ask for another."""
    account = agent_account(member)
    metadata = {
        "generateName": f"{account.name[:52]}-",
        "labels": {names.MEMBER_NAME: member},
        "annotations": {"kubernetes.io/service-account.name": account.name},
    }
    secret = await hub.client.create(
        kinds.SECRET, kinds.SECRET.new(Key(account.namespace, ""), metadata=metadata, type=_TYPE)
    )

    async def filled() -> str:
        secret.update(await hub.client.get(kinds.SECRET, Key.of(secret)))
        return decoded(secret, "token")

    await hub.wait(filled, f"the hub has issued no token for {account}; check its kube-controller-manager")
    return secret

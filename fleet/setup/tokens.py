"""An agent's credentials for the hub: a ServiceAccount that may ask for tokens of its own."""

from fleet.api import kinds, names
from fleet.api.errors import FleetError
from fleet.api.meta import Json
from fleet.api.secrets import decoded
from fleet.api.tokens import agent_account, token_request
from fleet.runtime.client import path_of
from fleet.runtime.errors import Invalid
from fleet.setup.cluster import Cluster
from fleet.setup.objects import agent_identity

_LASTING = "kubernetes.io/service-account-token"


def credentials_of(member: str) -> list[Json]:
    """The account comes first. Every token names its UID, so deleting it ends them all."""
    key, metadata = agent_account(member), {"labels": {names.MEMBER_NAME: member}}
    rule = {"apiGroups": [""], "resources": ["serviceaccounts/token"], "resourceNames": [key.name], "verbs": ["create"]}
    role = {"apiGroup": kinds.ROLE.group, "kind": kinds.ROLE.kind, "name": key.name}
    subject = {name: value for name, value in agent_identity(member).items() if value}
    return [
        kinds.SERVICE_ACCOUNT.new(key, metadata=metadata),
        kinds.ROLE.new(key, metadata=metadata, rules=[rule]),
        kinds.ROLE_BINDING.new(key, metadata=metadata, roleRef=role, subjects=[subject]),
    ]


async def lasting_tokens(hub: Cluster, member: str) -> list[Json]:
    """The Secrets of the tokens that release 0.1.0 issued."""
    selectors = {"labelSelector": f"{names.MEMBER_NAME}={member}", "fieldSelector": f"type={_LASTING}"}
    return await hub.client.list_all(kinds.SECRET, names.FLEET_NAMESPACE, selectors)


async def is_lasting(hub: Cluster, member: str, token: str) -> bool:
    return any(decoded(each, "token") == token for each in await lasting_tokens(hub, member))


async def issue_token(hub: Cluster, member: str, seconds: float) -> str:
    path = path_of(kinds.SERVICE_ACCOUNT, *agent_account(member), "token")
    try:
        return str((await hub.client.request("POST", path, token_request(seconds)))["status"]["token"])
    except Invalid as error:
        raise FleetError(f"The hub refuses that --token-ttl: {error.message}.") from None

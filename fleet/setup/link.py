"""What a cluster's agent Secret says of its membership."""

from typing import NamedTuple

import yaml

from fleet.api import kinds
from fleet.api.meta import Json
from fleet.api.names import CLUSTER_UID
from fleet.api.secrets import decoded
from fleet.setup import objects
from fleet.setup.cluster import Cluster
from fleet.setup.hub_address import HubAddress
from fleet.setup.objects import AGENT_SECRET


class Link(NamedTuple):
    """What a member's Secret says. All is empty on a cluster that has not joined."""

    name: str
    hub_uid: str
    cluster: Json
    token: str
    is_authority_given: bool = False

    @property
    def address(self) -> HubAddress | None:
        return HubAddress.of(self.cluster, is_authority_given=self.is_authority_given) if self.cluster else None


async def link_of(member: Cluster) -> Link:
    secret = await member.client.find(kinds.SECRET, AGENT_SECRET) or {"metadata": {}}
    try:
        config = yaml.safe_load(decoded(secret, "kubeconfig"))
        cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"].get("token", "")
    except (yaml.YAMLError, LookupError, TypeError, AttributeError):
        cluster, token = {}, ""
    is_authority_given = objects.AUTHORITY_GIVEN in (secret["metadata"].get("annotations") or {})
    return Link(decoded(secret, "name"), cluster_uid(secret), cluster, token, is_authority_given)


def cluster_uid(obj: Json) -> str:
    return str((obj["metadata"].get("annotations") or {}).get(CLUSTER_UID, ""))

"""The objects that a command line names, for `with_client`."""

from fleet.api import kinds
from fleet.api.meta import Key, Resource


def placement(key: Key) -> tuple[Resource, Key]:
    return kinds.family_of(key.namespace).placement, key


def cluster(name: str) -> tuple[Resource, Key]:
    return kinds.MEMBER_CLUSTER, Key("", name)

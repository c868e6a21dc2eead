"""Names a part of the hub to read."""

from typing import NamedTuple

from fleet.api.meta import Resource


class Source(NamedTuple):
    """Some of the objects of one kind."""

    resource: Resource
    namespace: str = ""
    labels: str = ""
    name: str = ""

"""Names a part of the hub to read."""

from typing import NamedTuple

from fleet.api.meta import Resource


class Source(NamedTuple):
    """Some of the objects of one kind."""

    resource: Resource
    namespace: str = ""
    labels: str = ""
    name: str = ""
    is_optional: bool = False
    """A reader who may not list it gets an answer all the same."""

"""What a user may have meant by a name that the hub does not have. Only what they may list is offered."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from fleet.api import kinds
from fleet.api.errors import FleetError
from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED
from fleet.api.meta import Key, Resource
from fleet.api.wording import listed
from fleet.manifests.documents import did_you_mean
from fleet.runtime.client import Client
from fleet.runtime.errors import Forbidden, RequestFailed

Named = tuple[Resource, Key]
_TWINS = [
    (CLUSTER_SCOPED.placement, NAMESPACED.placement),
    (CLUSTER_SCOPED.run, NAMESPACED.run),
    (CLUSTER_SCOPED.strategy, NAMESPACED.strategy),
]


@asynccontextmanager
async def suggesting(client: Client, named: Sequence[Named]) -> AsyncIterator[None]:
    """If the block fails and one of `named` does not exist, the error says what was probably meant."""
    try:
        yield
    except Forbidden as error:
        # Several lists are refused at once. That of the kind which the user named tells them the most.
        for kind, key in named[:1]:
            if error.details.get("kind") not in (None, kind.plural):
                await client.try_listing(kind, key.namespace)
        raise
    except RequestFailed:
        raise
    except FleetError:
        for kind, key in named:
            if hint := await suggestion(client, kind, key):
                raise FleetError(f"There is no {kind.kind} {key}{hint}") from None
        raise


async def suggestion(client: Client, kind: Resource, key: Key) -> str:
    """The end of a message, from its semicolon on. Empty if the object exists, or there is nothing to offer."""
    if (beside := await _keys(client, kind, key.namespace)) is None or key in beside:
        return ""
    twins = next((pair for pair in _TWINS if kind in pair), ())
    elsewhere = [each for twin in twins for each in await _keys(client, twin, "") or ()]
    if namesakes := sorted(each for each in elsewhere if each.name == key.name and each != key):
        return f"; did you mean {' or '.join(_as_typed(each) for each in namesakes[:3])}?"
    if kind == kinds.family_of(key.namespace).run and (runs := await _runs_of(client, kind, key)):
        return f"; that is a placement, so name one of its runs: {listed(runs)}."
    if close := did_you_mean(key.name, [each.name for each in beside]):
        return close
    if kind == NAMESPACED.placement:
        return f"; see `fleetctl get placements -n {key.namespace}`." if beside else "; that namespace has none."
    return ""


def _as_typed(key: Key) -> str:
    return f"`{key.name} -n {key.namespace}`" if key.namespace else f"`{key.name}` without -n"


async def _keys(client: Client, kind: Resource, namespace: str) -> list[Key] | None:
    with suppress(RequestFailed):
        pages = client.pages(kind, namespace, metadata_only=True)
        return [Key.of(each) async for page in pages for each in page["items"]]
    return None


async def _runs_of(client: Client, kind: Resource, placement: Key) -> list[str]:
    """The newest first."""
    with suppress(RequestFailed):
        runs = await client.list_all(kind, placement.namespace)
        own = [each["metadata"] for each in runs if each["spec"]["placementName"] == placement.name]
        return [each["name"] for each in sorted(own, key=lambda each: each["creationTimestamp"], reverse=True)]
    return []

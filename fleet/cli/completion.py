"""Names from the hub for the shell's Tab key. A hub that is slow or absent completes nothing."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from fleet.api import kinds
from fleet.api.errors import FleetError
from fleet.api.meta import Resource

if TYPE_CHECKING:
    from fleet.runtime.client import Client

_PATIENCE = 2.0


def names_of(kind_in: Callable[[str], Resource]) -> Callable[[typer.Context, str], list[str]]:
    """A completer of the names of one kind. `kind_in` is given the value of `-n`."""

    def complete(ctx: typer.Context, incomplete: str) -> list[str]:
        import asyncio

        from fleet.cli.connection import with_client

        namespace = ctx.params.get("namespace") or ""

        async def listed(client: "Client") -> list[str]:
            async with asyncio.timeout(_PATIENCE):
                pages = client.pages(kind_in(namespace), namespace, metadata_only=True)
                return [item["metadata"]["name"] async for page in pages for item in page["items"]]

        try:
            names = with_client(ctx.params.get("kubeconfig"), ctx.params.get("context"), listed)
        except (FleetError, TimeoutError):
            return []
        return [name for name in names if name.startswith(incomplete) and name.isprintable()]

    return complete


placements = names_of(lambda namespace: kinds.family_of(namespace).placement)
clusters = names_of(lambda _: kinds.MEMBER_CLUSTER)
namespaces = names_of(lambda _: kinds.NAMESPACE)

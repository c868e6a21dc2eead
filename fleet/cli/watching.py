"""Asks a question of a hub once, or with `--watch` again after each change."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from fleet.api.times import format_time
from fleet.cli.output import note

if TYPE_CHECKING:
    from fleet.insight.absent import Named
    from fleet.insight.loading import Live, Needs
    from fleet.runtime.client import Client

_TICK_SECONDS = 2.0
"""A cluster falls silent without any event."""


def ask(
    kubeconfig: str | None,
    context: str | None,
    needs: "Needs",
    show: Callable[["Live"], None],
    *about: "Named",
    watch: bool,
) -> None:
    from fleet.cli.connection import with_client
    from fleet.insight.loading import follow

    async def work(client: "Client") -> None:
        async with follow(client, needs) as live:
            show(live)
            contact = Contact(live)
            while watch:
                await live.changed(_TICK_SECONDS)
                if contact.holds():
                    show(live)

    with_client(kubeconfig, context, work, *about)


class Contact:
    """Tells the user when the hub is lost and found, so that old news never passes for current."""

    def __init__(self, live: "Live") -> None:
        self._live, self._lost = live, False

    def holds(self) -> bool:
        trouble = self._live.trouble
        if trouble is not None and not self._lost:
            note(f"warning: Nothing is known after {format_time(self._live.current_at)}; still trying. {trouble}")
        elif trouble is None and self._lost:
            note("The hub answers again.")
        self._lost = trouble is not None
        return not self._lost

"""`fleetctl status` and `fleetctl explain`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from fleet.api.meta import Json, Key
from fleet.cli import flags, named
from fleet.cli.output import data, line
from fleet.cli.reports import print_explanation, print_status
from fleet.cli.watching import ask

if TYPE_CHECKING:
    from fleet.insight.loading import Live
    from fleet.model.state import FleetState


def status(
    name: flags.PlacementName,
    namespace: flags.Namespace = "",
    output: flags.Output = "",
    watch: flags.Watch = False,
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Show a placement as a tree of its clusters and their failing objects.

    `-o wide` shows them all, and lists the objects that the selectors reach and that are not placed.
    """
    from fleet.cli.connection import with_client
    from fleet.insight import needs
    from fleet.insight.selected import read_left_out
    from fleet.insight.status import status_of

    key = Key(namespace, name)
    left_out = (
        with_client(kubeconfig, context, partial(read_left_out, key), named.placement(key)) if output == "wide" else []
    )
    show = _showing(
        status_of, key, lambda status, wide: print_status(status | {"leftOut": left_out}, wide=wide), output, watch
    )
    ask(
        kubeconfig,
        context,
        partial(needs.delivery, needs.Scope(namespace, name)),
        show,
        named.placement(key),
        watch=watch,
    )


def explain(
    name: flags.PlacementName,
    namespace: flags.Namespace = "",
    output: flags.Output = "",
    watch: flags.Watch = False,
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Say why each cluster was or was not chosen, and what holds up the chosen ones. `-o wide` leaves nothing out."""
    from fleet.insight import needs
    from fleet.insight.explain import explain as explanation_of

    key = Key(namespace, name)
    show = _showing(explanation_of, key, print_explanation, output, watch)
    ask(kubeconfig, context, partial(needs.explanation, key), show, named.placement(key), watch=watch)


def _showing(
    question: Callable[["FleetState", Key, float], Json],
    key: Key,
    as_text: Callable[..., None],
    output: str,
    watch: bool,
) -> Callable[["Live"], None]:
    last: Json | None = None

    def show(live: "Live") -> None:
        nonlocal last
        if (answer := question(live.fleet, key, live.now)) == last:
            return
        if output in ("json", "yaml"):
            data(answer, output, stream=watch)
        else:
            if last is not None:
                line()
            as_text(answer, wide=output == "wide")
        last = answer

    return show

"""`fleetctl rebalance`."""

from fleet.api.meta import Key
from fleet.api.wording import command
from fleet.cli import flags, named
from fleet.cli.rollout import show_answer


def rebalance(
    placement: flags.PlacementName,
    namespace: flags.Namespace = "",
    output: flags.DataOutput = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Divide a placement's replicas afresh, as after a failover. No replica ends before its successor is ready."""
    from fleet.cli.connection import with_client
    from fleet.insight.steering import ask

    key = Key(namespace, placement)
    answer = with_client(kubeconfig, context, lambda client: ask(client, key, "rebalance"), named.placement(key))
    show_answer(answer, f"Rebalancing {key}. Follow it with {command('status -w', *key)}.", output)

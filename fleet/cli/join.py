"""`fleetctl join`."""

from pathlib import Path
from typing import Annotated

import typer

from fleet.cli import flags, setup_flags
from fleet.cli.output import emit, note


def join(
    name: flags.ClusterName,
    member_context: setup_flags.MemberContext = None,
    member_kubeconfig: setup_flags.MemberKubeconfig = None,
    label: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Of the member. Repeatable.")] = None,
    hub_server: Annotated[
        str, typer.Option(metavar="URL", show_default=False, help="The hub's address for the agent, if not yours.")
    ] = "",
    hub_ca: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The certificate authority of that address, as PEM.")
    ] = None,
    hub_system_roots: Annotated[
        bool, typer.Option("--hub-system-roots", help="Trust the public authorities in the agent's image instead.")
    ] = False,
    image: Annotated[str, typer.Option(show_default=False, help="The agent's. A new one gets the hub's.")] = "",
    heartbeat_seconds: Annotated[
        int | None, typer.Option(min=1, max=600, help="How often the agent reports. 60 for a new one.")
    ] = None,
    agent_flag: Annotated[
        list[str] | None, typer.Option(metavar="--FLAG=VALUE", help="Passed to `fleetctl member`. Repeatable.")
    ] = None,
    rotate: Annotated[bool, typer.Option("--rotate", help="Revoke the agent's tokens, and issue another.")] = False,
    token_ttl: Annotated[
        float | None, flags.duration("How long a token lasts. The agent renews it halfway. 720h for a new one.", 600)
    ] = None,
    print_manifests: Annotated[
        bool, typer.Option("--print", help="Print the member's manifests, token included, instead of applying them.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Take the name over from another cluster, or the cluster from another hub.")
    ] = False,
    wait: setup_flags.Wait = True,
    timeout: setup_flags.Timeout = 300,
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Add a member cluster: register it on the hub, and install its agent with a token for its own namespace there.

    Run it again to change labels, upgrade the agent or rotate the token. What you leave out stays as it is.
    """
    import yaml

    from fleet.cli.connection import connect, run
    from fleet.cli.member import member as agent
    from fleet.cli.passed_flags import check_passed
    from fleet.cli.progress import ProgressDisplay
    from fleet.setup.authorities import SYSTEM_ROOTS, read_authority
    from fleet.setup.cluster import Cluster
    from fleet.setup.join import JoinOptions, check_name, manifests_for
    from fleet.setup.join import join as join_member

    check_name(name)
    labels, agent_flags = _labels(label or []), tuple(agent_flag or ())
    check_passed("--agent-flag", agent_flags, agent, "--name", name, "--hub-kubeconfig", "hub")
    if hub_ca and hub_system_roots:
        raise typer.BadParameter("give it or --hub-system-roots, not both", param_hint="--hub-ca")
    authority = read_authority(hub_ca) if hub_ca else SYSTEM_ROOTS if hub_system_roots else None
    options = JoinOptions(
        name, labels, image, hub_server, heartbeat_seconds, agent_flags, rotate, force, wait, authority, token_ttl
    )

    async def work() -> None:
        async with (
            await connect(kubeconfig, context) as hub,
            await setup_flags.connect_member(name, kubeconfig, member_kubeconfig, member_context, "--print") as member,
        ):
            with ProgressDisplay() as progress:
                clusters = await Cluster.open(hub, timeout), await Cluster.open(member, timeout)
                await join_member(*clusters, options, progress.step)

    async def print_only() -> None:
        async with await connect(kubeconfig, context) as hub:
            manifests = await manifests_for(await Cluster.open(hub, timeout), options, note)
        emit(yaml.safe_dump_all(manifests, sort_keys=False).rstrip())

    if print_manifests:
        run(print_only())
        note(f"{name} joins once these are applied to it. They hold its token, so keep them secret.")
        return
    run(work())
    note(f"{name} has joined." if wait else f"{name} joins once its agent runs; see `fleetctl get clusters`.")


def _labels(given: list[str]) -> dict[str, str]:
    pairs = [pair.partition("=") for each in given for pair in each.split(",")]
    if not all(key and equals for key, equals, _ in pairs):
        raise typer.BadParameter("write each as KEY=VALUE", param_hint="--label")
    return {key: value for key, _, value in pairs}

"""Joins a member: its MemberCluster and credentials on the hub, and the agent on the member."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fleet.api import kinds
from fleet.api.conditions import is_true
from fleet.api.errors import FleetError
from fleet.api.members import AGENT_VERSION, MAX_NAME, is_member_name
from fleet.api.meta import Json, Key, without_empty
from fleet.api.names import CLUSTER_UID
from fleet.api.tokens import DEFAULT_TTL, RENEWED, Claims, newest_token
from fleet.model.views.cluster import MemberCluster
from fleet.setup import objects
from fleet.setup.cluster import Cluster, Step, is_rolled_out
from fleet.setup.disowning import is_being_left
from fleet.setup.hub_address import HubAddress, choose_authority, choose_server
from fleet.setup.link import Link, cluster_uid, link_of
from fleet.setup.objects import AGENT, DEPLOYMENT, HUB, container_of
from fleet.setup.tokens import credentials_of, is_lasting, issue_token, lasting_tokens

_ROOT_CA = Key("kube-system", "kube-root-ca.crt")


@dataclass(frozen=True, slots=True)
class JoinOptions:
    """What is left out stays as an earlier join set it."""

    name: str
    labels: Mapping[str, str] = field(default_factory=dict)
    image: str = ""
    hub_server: str = ""
    heartbeat_seconds: int | None = None
    flags: tuple[str, ...] = ()
    rotate: bool = False
    force: bool = False
    wait: bool = True
    hub_authority: str | None = None
    """PEM certificates, or `SYSTEM_ROOTS`."""
    token_ttl: float | None = None


def check_name(name: str) -> None:
    if not is_member_name(name):
        raise FleetError(
            f"{name!r} cannot be a member's name; use at most {MAX_NAME} lower-case letters, digits and hyphens."
        )


async def join(hub: Cluster, member: Cluster, options: JoinOptions, step: Step) -> None:
    name = options.name
    step("Checking both clusters")
    registered, link = await _registration(hub, name), await link_of(member)
    _refuse_mix_ups(hub, member, link, registered, options)
    if await is_being_left(member):
        raise _still_leaving(name)
    address = await _hub_address(hub, member.server, link, options, step)

    # Another cluster's agent could go on renewing its token for ever.
    revokes = options.rotate or (registered is not None and cluster_uid(registered) not in ("", member.uid))
    agent, token = await member.client.find(DEPLOYMENT, AGENT), link.token
    keeps_token = _cannot_renew(agent, token, registered, options)
    if keeps_token and (revokes or options.token_ttl or not await is_lasting(hub, name, token)):
        raise FleetError(
            f"The agent of {name} needs a new token, and is too old to renew one; upgrade it with --image."
        )

    step(f"Registering {name} on the hub")
    account_uid = await _register(hub, member.uid, registered, options, revokes=revokes)
    newest = newest_token(token, await member.client.find(kinds.SECRET, RENEWED))
    if not keeps_token and not _serves(newest, account_uid, hub, options):
        token = await issue_token(hub, name, options.token_ttl or _lifetime(token))

    step(f"Installing the agent on {name}")
    image, flags = await _agent_settings(hub, agent, options)
    await member.apply(objects.member_objects(image, flags, objects.agent_secret(name, hub.uid, address, token)))
    if options.wait:
        step(f"Waiting for a heartbeat from {name}")
        await _wait_until_joined(hub, member, name, address.server, agent)
    if not keeps_token and (superseded := await lasting_tokens(hub, name)):
        step("Revoking the earlier token")
        await hub.delete(superseded)


async def manifests_for(hub: Cluster, options: JoinOptions, step: Step) -> list[Json]:
    """Registers a member that cannot be reached from here, and returns what to apply there."""
    registered = await _registration(hub, options.name)
    if registered and not options.force and not _has_our_identity(registered, options.name):
        raise _name_is_taken(options.name)
    address = await _hub_address(hub, "", Link("", "", {}, ""), options, step)
    await _register(hub, "", registered, options, revokes=options.rotate)
    token = await issue_token(hub, options.name, options.token_ttl or DEFAULT_TTL)
    image, flags = await _agent_settings(hub, None, options)
    return objects.member_objects(image, flags, objects.agent_secret(options.name, hub.uid, address, token))


async def _registration(hub: Cluster, name: str) -> Json | None:
    check_name(name)
    if not hub.serves(kinds.MEMBER_CLUSTER):
        raise FleetError(
            f"The cluster at {hub.server} is no hub; choose one with --context, or run `fleetctl install`."
        )
    registered = await hub.client.find(kinds.MEMBER_CLUSTER, Key("", name))
    if registered and "deletionTimestamp" in registered["metadata"]:
        raise _still_leaving(name)
    return registered


def _still_leaving(name: str) -> FleetError:
    return FleetError(f"{name} is still leaving; finish that with `fleetctl leave {name}`, then join again.")


def _name_is_taken(name: str) -> FleetError:
    return FleetError(
        f"The hub's member {name} is another cluster, or has other credentials; "
        "choose another name, or add --force to take its place."
    )


def _has_our_identity(registered: Json, name: str) -> bool:
    return without_empty(registered["spec"]["identity"]) == without_empty(objects.agent_identity(name))


def _cannot_renew(agent: Json | None, token: str, registered: Json | None, options: JoinOptions) -> bool:
    """An agent of 0.1.0 that keeps its image would be cut off when a new token expired."""
    if agent is None or not token or Claims.of(token) or options.image not in ("", container_of(agent)["image"]):
        return False
    return AGENT_VERSION not in (((registered or {}).get("status") or {}).get("properties") or {})


def _serves(token: str, account_uid: str, hub: Cluster, options: JoinOptions) -> bool:
    claims = Claims.of(token)
    if claims is None or claims.account_uid != account_uid or options.token_ttl not in (None, claims.lifetime):
        return False
    return claims.expires - claims.lifetime / 4 > hub.client.server_time()


def _lifetime(earlier: str) -> float:
    return claims.lifetime if (claims := Claims.of(earlier)) else DEFAULT_TTL


def _refuse_mix_ups(hub: Cluster, member: Cluster, link: Link, registered: Json | None, options: JoinOptions) -> None:
    name = options.name
    if hub.uid == member.uid:
        raise FleetError(
            "The hub and the member are the same cluster; choose them with --context and --member-context."
        )
    if link.name not in ("", name) or (link.hub_uid not in ("", hub.uid) and not options.force):
        where = "" if link.hub_uid in ("", hub.uid) else " of another hub"
        raise FleetError(f"The cluster at {member.server} is the member {link.name}{where}; `fleetctl leave` it first.")
    is_ours = registered is None or (
        _has_our_identity(registered, name) and cluster_uid(registered) in ("", member.uid)
    )
    if not (is_ours or options.force):
        raise _name_is_taken(name)


async def _hub_address(hub: Cluster, member_server: str, link: Link, options: JoinOptions, step: Step) -> HubAddress:
    ours, earlier = hub.client.credentials, link.address if link.hub_uid == hub.uid else None
    server = choose_server(options.hub_server, earlier, ours, member_server)
    cluster_ca = ((await hub.client.find(kinds.CONFIG_MAP, _ROOT_CA) or {}).get("data") or {}).get("ca.crt", "")
    address, is_checked = await choose_authority(
        server, options.hub_authority, earlier, ours, cluster_ca, force=options.force
    )
    if not is_checked:
        step(f"Leaving the certificate of {server} for the agent to check, as it cannot be reached from here")
    return address


async def _register(hub: Cluster, uid: str, registered: Json | None, options: JoinOptions, *, revokes: bool) -> str:
    """A merge patch, so that labels and taints from elsewhere stay. Returns the UID of the agent's account."""
    key = Key("", options.name)
    metadata = {"labels": dict(options.labels), "annotations": without_empty({CLUSTER_UID: uid})}
    spec = {"identity": objects.agent_identity(options.name), "heartbeatPeriodSeconds": options.heartbeat_seconds}
    wanted = kinds.MEMBER_CLUSTER.new(key, metadata=without_empty(metadata), spec=without_empty(spec))
    if registered is None:
        await hub.client.create(kinds.MEMBER_CLUSTER, wanted)
    else:
        await hub.client.patch(kinds.MEMBER_CLUSTER, key, wanted)
    account, *_ = credentials = credentials_of(options.name)
    if revokes:
        await hub.delete([account])
    await hub.apply(credentials)
    return str((await hub.client.get(kinds.SERVICE_ACCOUNT, Key.of(account)))["metadata"]["uid"])


async def _agent_settings(hub: Cluster, agent: Json | None, options: JoinOptions) -> tuple[str, tuple[str, ...]]:
    """A new agent gets the hub's image, and one that runs keeps its own."""
    model = agent or await hub.client.find(DEPLOYMENT, HUB)
    image = options.image or (container_of(model)["image"] if model else "")
    if options.flags or agent is None:
        return image, options.flags
    (standard,) = (container_of(obj)["args"] for obj in objects.member_objects() if obj["kind"] == DEPLOYMENT.kind)
    return image, tuple(flag for flag in container_of(agent).get("args", ()) if flag not in standard)


async def _wait_until_joined(hub: Cluster, member: Cluster, name: str, server: str, earlier: Json | None) -> None:
    """A new or changed agent has to send a heartbeat. For one that is as it was `earlier`, a recent one will do."""

    async def registered() -> MemberCluster:
        return MemberCluster.of(await hub.client.get(kinds.MEMBER_CLUSTER, Key("", name)))

    async def rolled_out() -> bool:
        return is_rolled_out(await member.client.get(DEPLOYMENT, AGENT))

    async def heard() -> bool:
        now = await registered()
        is_recent = hub.client.server_time() - (now.heartbeat or 0) < 2 * now.heartbeat_period
        return is_true(now.conditions, "Joined") and (now.heartbeat != before or (unchanged and is_recent))

    before = (await registered()).heartbeat
    unchanged = earlier is not None and earlier["spec"] == (await member.client.get(DEPLOYMENT, AGENT))["spec"]
    advice = (
        f"the agent of {name} has not reported; check that the hub runs and that the member can reach {server} "
        "and trusts its certificate (--hub-ca), "
        f"and see `kubectl -n {AGENT.namespace} logs deployment/{AGENT.name}` on the member"
    )
    await member.wait(rolled_out, advice)
    await hub.wait(heard, advice)

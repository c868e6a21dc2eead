"""Where an agent finds the hub, and which certificate authority it trusts there."""

import base64
import ipaddress
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import urlsplit

from fleet.api.errors import FleetError
from fleet.api.meta import Json, without_empty
from fleet.runtime.credentials import Credentials
from fleet.setup.authorities import SYSTEM_ROOTS, Handshake, bundle, shake_hands

_GIVE_ONE = "give the authority of that address with --hub-ca FILE, or --hub-system-roots if it is a public one"


@dataclass(frozen=True, slots=True)
class HubAddress:
    server: str
    authority: str = SYSTEM_ROOTS
    server_name: str | None = None
    is_authority_given: bool = False
    """The user chose it, so a later join does not replace it with the one in their kubeconfig."""

    @classmethod
    def of(cls, entry: Json, *, is_authority_given: bool) -> Self | None:
        """From a kubeconfig's `cluster`."""
        with suppress(LookupError, TypeError, ValueError):
            authority = base64.b64decode(entry.get("certificate-authority-data") or "").decode()
            return cls(entry["server"], authority, entry.get("tls-server-name"), is_authority_given)
        return None

    def to_entry(self) -> Json:
        data = base64.b64encode(self.authority.encode()).decode()
        entry = {"server": self.server, "certificate-authority-data": data, "tls-server-name": self.server_name}
        return without_empty(entry)


def choose_server(chosen: str, earlier: HubAddress | None, ours: Credentials, member_server: str) -> str:
    server = chosen or (earlier.server if earlier else "") or ours.server
    if not re.fullmatch(r"https://[^\s/@]+(/\S*)?", server):
        raise FleetError("The agent needs an https address of the hub, with no user name; give one with --hub-server.")
    if not chosen and _is_loopback(server) and not _is_loopback(member_server):
        raise FleetError(f"The agent cannot reach the hub at {server}; give an address that it can with --hub-server.")
    return server


async def choose_authority(
    server: str,
    given: str | None,
    earlier: HubAddress | None,
    ours: Credentials,
    cluster_ca: str,
    *,
    force: bool = False,
) -> tuple[HubAddress, bool]:
    """Returns the address, and whether it could be checked. `cluster_ca` is what the hub's own pods trust."""
    same = earlier if earlier and earlier.server == server else None
    is_ours = server.rstrip("/") == ours.server
    blank = HubAddress(server, server_name=ours.tls_server_name if is_ours else same.server_name if same else None)
    own = [] if _skips_verification(ours) else [bundle(ours.ca_pem) if ours.ca_pem else SYSTEM_ROOTS]
    if given is not None:
        candidates = [replace(blank, authority=given, is_authority_given=True)]
    elif same and same.is_authority_given:
        candidates = [same]
    elif is_ours and own:  # fleetctl has just been talking to it.
        return replace(blank, authority=own[0]), True
    else:
        candidates = [replace(blank, authority=each) for each in dict.fromkeys([*own, *filter(None, [cluster_ca])])]
        if same:
            candidates.append(same)
        elif earlier and earlier.is_authority_given:
            candidates.insert(0, replace(blank, authority=earlier.authority, is_authority_given=True))
    if not candidates:
        raise FleetError(f"Your kubeconfig does not verify the hub at {server}, and the agent must; {_GIVE_ONE}.")

    refusals = []
    for candidate in candidates:
        handshake = await shake_hands(server, candidate.authority, candidate.server_name)
        if not handshake.reached:
            return _unchecked(candidates, same), False
        if not handshake.fault:
            return candidate, True
        refusals.append(handshake)
    if force and given is not None:  # On the operator's network, another server may have that address.
        return candidates[0], False
    raise _refusal(server, refusals)


def _unchecked(candidates: list[HubAddress], same: HubAddress | None) -> HubAddress:
    """For an address that only the member can reach. It may be a proxy's or the API server's, so trust both."""
    first = candidates[0]
    if len(candidates) == 1:
        return first
    if same or first.authority == SYSTEM_ROOTS:  # A kubeconfig cannot add an authority to the system's.
        return same or first
    return replace(first, authority=bundle(*(each.authority for each in candidates)))


def _refusal(server: str, refusals: list[Handshake]) -> FleetError:
    if misnamed := next((each for each in refusals if each.is_for_another_name), None):
        fault, fix = misnamed.fault, "give --hub-server an address that the certificate names"
    else:
        fault, fix = refusals[0].fault, _GIVE_ONE
    return FleetError(f"The agent would refuse the certificate of {server} ({fault}); {fix}.")


def _is_loopback(server: str) -> bool:
    host = urlsplit(server).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _skips_verification(ours: Credentials) -> bool:
    return ours.tls.verify_mode == ssl.CERT_NONE if isinstance(ours.tls, ssl.SSLContext) else not ours.tls

"""Certificate authorities, as PEM text, and whether a server's certificate comes from one."""

import os
import re
import ssl
from pathlib import Path
from typing import NamedTuple

import aiohttp

from fleet.api.errors import FleetError
from fleet.runtime.proxies import proxy_for

SYSTEM_ROOTS = ""
"""What a kubeconfig without an authority trusts."""
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")
_WRONG_NAME = (62, 64)  # OpenSSL's codes for a host name and for an IP address.
_TIMEOUT = aiohttp.ClientTimeout(total=5)


class Handshake(NamedTuple):
    reached: bool
    fault: str = ""
    """Why the certificate was refused."""
    is_for_another_name: bool = False


def bundle(*texts: str) -> str:
    """Each certificate once, and nothing else: a file may hold a private key too."""
    return "".join(f"{each}\n" for each in dict.fromkeys(_CERTIFICATE.findall("".join(texts))))


def read_authority(file: Path) -> str:
    try:
        authority = bundle(file.read_text(errors="replace"))
    except OSError as error:
        raise FleetError(f"Cannot read {file} ({error.strerror}); check --hub-ca.") from error
    if not authority or _context(authority) is None:
        raise FleetError(f"{file} does not hold valid PEM certificates; give --hub-ca a file that does.")
    return authority


async def shake_hands(server: str, authority: str, server_name: str | None) -> Handshake:
    """Sends no credentials, since the server is not yet known to be the hub."""
    if (context := _context(authority)) is None:
        return Handshake(True, "the authority is not valid PEM")
    url, proxy = f"{server.rstrip('/')}/version", proxy_for(server, os.environ)
    try:
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT) as session,
            session.get(url, ssl=context, server_hostname=server_name, proxy=proxy, allow_redirects=False),
        ):
            return Handshake(True)
    except aiohttp.ClientConnectorCertificateError as error:
        cause = error.certificate_error
        fault = getattr(cause, "verify_message", "") or str(cause)
        return Handshake(True, fault.rstrip("."), getattr(cause, "verify_code", 0) in _WRONG_NAME)
    except (aiohttp.ClientError, OSError):
        return Handshake(False)


def _context(authority: str) -> ssl.SSLContext | None:
    # Not create_default_context: from Python 3.13 on it refuses older clusters' authorities that the agent accepts.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if authority == SYSTEM_ROOTS:
            context.load_default_certs()
        else:
            context.load_verify_locations(cadata=bundle(authority))
    except (ssl.SSLError, ValueError):
        return None
    return context

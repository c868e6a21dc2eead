"""A kubeconfig's cluster entry: the API server's address, the way there, and whom to trust."""

import os
import re
from dataclasses import dataclass, field
from typing import Self

from yarl import URL

from fleet.runtime.kubeconfig.fields import Fields, Unusable
from fleet.runtime.proxies import proxy_for


@dataclass(frozen=True, slots=True)
class Cluster:
    server: str
    proxy: str | None = field(repr=False)
    tls_server_name: str | None
    authority: bytes | None
    """With none, the system's certificate authorities are trusted."""
    insecure: bool
    entry: Fields

    @classmethod
    def read(cls, entry: Fields) -> Self:
        server = entry.text("server")
        _check_server(server)
        proxy = entry.text("proxy-url") or proxy_for(server, os.environ)
        if proxy and not proxy.startswith(("http://", "https://")):
            raise Unusable("its proxy, from proxy-url or HTTPS_PROXY, is not an http or https address")
        authority, insecure = entry.file_or_data("certificate-authority"), entry.flag("insecure-skip-tls-verify")
        # An empty file must fail later, and not mean the system's authorities.
        has_authority = bool(authority) or entry.has("certificate-authority")
        if has_authority and insecure:
            raise Unusable(
                f"{entry.owner} has both a certificate authority and `insecure-skip-tls-verify`", "remove one of them"
            )
        name = entry.text("tls-server-name") or None
        return cls(server, proxy, name, authority if has_authority else None, insecure, entry)

    @property
    def uses_tls(self) -> bool:
        return URL(self.server).scheme == "https"


def _check_server(server: str) -> None:
    """The errors never quote it, as it may hold a password."""
    try:
        url = URL(server)
        is_address = url.scheme in ("http", "https") and url.host and url.port and not re.search(r"[\s?#]", server)
    except ValueError:
        is_address = False
    if not is_address:
        raise Unusable("its server is not an http or https address")
    if "@" in server.split("/")[2]:
        raise Unusable("its server's address has a user name in it, which Kubernetes does not take")

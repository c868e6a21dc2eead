"""Which proxy the environment names for an API server, by kubectl's rules. Python's own lack ranges in `NO_PROXY`."""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yarl import URL


def proxy_for(server: str, environment: Mapping[str, str]) -> str | None:
    def variable(name: str) -> str:
        return (environment.get(name.upper()) or environment.get(name.lower()) or "").strip()

    url = URL(server)
    exempt = ["localhost", "127.0.0.0/8", "::1", *variable("no_proxy").lower().replace(",", " ").split()]
    if not (proxy := variable(f"{url.scheme}_proxy")) or any(_covers(entry, url) for entry in exempt):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, url: URL) -> bool:
    host = url.host or ""
    if not _is_range(entry):
        entry = entry.removesuffix(f":{url.port}").strip("[]")
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    return entry in ("*", host) or host.endswith("." + entry.lstrip("*."))


def _is_range(entry: str) -> bool:
    with suppress(ValueError):
        return ip_network(entry, strict=False) is not None
    return False

"""Where an API server is and how to prove who we are. The only module that touches kr8s."""

import importlib.util
import os
import re
import ssl
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import yaml
from yarl import URL

from fleet.api.errors import FleetError
from fleet.runtime.proxies import proxy_for

if TYPE_CHECKING:
    from kr8s._auth import KubeAuth

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@dataclass(frozen=True, slots=True)
class Credentials:
    server: str
    token: str | None = field(repr=False)
    tls: ssl.SSLContext | bool
    tls_server_name: str | None
    proxy: str | None
    ca_pem: str | None
    namespace: str
    rotates: bool
    """Whether loading again is a cheap file read, worth doing before the token expires."""


@dataclass(frozen=True, slots=True)
class Kubeconfig:
    """With no path: the pod's service account if there is one, else `KUBECONFIG`, else `~/.kube/config`."""

    path: str | Path | None = None
    context: str | None = None

    async def load(self) -> Credentials:
        files = self._files()
        source = f"kubeconfig {files}" if files else "the pod's service account"
        # Only one source is offered, so that a bad kubeconfig never falls back to another cluster.
        account = "" if files else str(_SERVICE_ACCOUNT)
        auth = _kube_auth()(files or str(_SERVICE_ACCOUNT / "none"), serviceaccount=account, context=self.context)
        try:
            await auth.reauthenticate()
            return await _read(auth)
        except Exception as error:
            raise FleetError(f"Cannot use {source}: {_cause(error)}; check it with `kubectl config view`.") from error
        finally:
            _remove_key_copies(auth)

    def _files(self) -> str | None:
        chosen = str(self.path or "") or os.environ.get("KUBECONFIG")
        if not chosen and "KUBERNETES_SERVICE_HOST" in os.environ and _SERVICE_ACCOUNT.is_dir():
            return None
        chosen = chosen or "~/.kube/config"
        paths = [Path(each).expanduser() for each in chosen.split(os.pathsep) if each]
        if existing := [str(path) for path in paths if path.is_file()]:
            return os.pathsep.join(existing)
        raise FleetError(f"There is no kubeconfig at {chosen}; give the path of one with --kubeconfig or KUBECONFIG.")


@cache
def _kube_auth() -> "type[KubeAuth]":
    """Skips the package's `__init__`, whose HTTP client and object model cost 15 MB and go unused."""
    spec = None if "kr8s" in sys.modules else importlib.util.find_spec("kr8s")
    if spec is not None:
        sys.modules["kr8s"] = importlib.util.module_from_spec(spec)
    try:
        from kr8s._auth import KubeAuth
    finally:
        if spec is not None:  # A plugin may still import kr8s whole.
            for name in [each for each in sys.modules if each.partition(".")[0] == "kr8s"]:
                del sys.modules[name]
    return KubeAuth


async def _read(auth: "KubeAuth") -> Credentials:
    token, token_file = auth.token, auth._user.get("tokenFile")
    if token_file:
        token = (Path(auth.kubeconfig.get_path(auth.active_context)).parent / token_file).read_text()
    _check_server(auth.server)
    if token and not token.strip().isprintable():
        raise ValueError("its token has a line break or another control character in it")
    proxy = auth.proxy or proxy_for(auth.server, os.environ)
    if proxy and not proxy.startswith(("http://", "https://")):
        raise ValueError("its proxy, from proxy-url or HTTPS_PROXY, is not an http or https address")
    tls = await auth.ssl_context()  # type: ignore[no-untyped-call]
    if isinstance(tls, ssl.SSLContext) and not auth.server_ca_file:
        tls.load_default_certs()
    return Credentials(
        server=auth.server.rstrip("/"),
        token=token.strip() if token else None,
        tls=tls,
        tls_server_name=auth.tls_server_name,
        proxy=proxy,
        ca_pem=Path(auth.server_ca_file).read_text() if auth.server_ca_file else None,
        namespace=auth._context.get("namespace") or "default",
        rotates=bool(token_file) or not auth.active_context,
    )


def _check_server(server: str) -> None:
    """The errors never quote it, as it may hold a password."""
    try:
        url = URL(server)
        is_address = url.scheme in ("http", "https") and url.host and url.port and not re.search(r"[\s?#]", server)
    except ValueError:
        is_address = False
    if not is_address:
        raise ValueError("its server is not an http or https address")
    if "@" in server.split("/")[2]:
        raise ValueError("its server's address has a user name in it, which Kubernetes does not take")


def _cause(error: Exception) -> str:
    # A YAML error quotes the offending line, which may hold a credential.
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"line {error.problem_mark.line + 1} is not valid YAML"
    if isinstance(error, KeyError):
        return f"it lacks {error}"
    if isinstance(error, TypeError | AttributeError | IndexError | yaml.YAMLError) or not str(error):
        return "it has no complete context, cluster and user"
    cause = str(error).splitlines()[0].rstrip(".: ")
    return cause.replace("Process exited with non-zero code", "its credential plugin exited with")


def _remove_key_copies(auth: "KubeAuth") -> None:
    """kr8s writes inline keys to temporary files and leaves them there."""
    for section, name, file in (
        (auth._user, "client-key", auth.client_key_file),
        (auth._user, "client-certificate", auth.client_cert_file),
        (auth._cluster, "certificate-authority", auth.server_ca_file),
    ):
        # kr8s gives the user's own file as written or as a path object, and its copy as another string.
        if f"{name}-data" in section and isinstance(file, str) and file != section.get(name):
            Path(file).unlink(missing_ok=True)

"""Where an API server is and how to prove who we are."""

import os
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from fleet.api.errors import FleetError
from fleet.runtime.kubeconfig.cluster import Cluster
from fleet.runtime.kubeconfig.fields import Fields, Unusable
from fleet.runtime.kubeconfig.merging import Context, choose_context
from fleet.runtime.kubeconfig.tls import tls_for
from fleet.runtime.kubeconfig.user import identity_of, impersonation_headers

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_DEFAULT = "~/.kube/config"


@dataclass(frozen=True, slots=True)
class Credentials:
    server: str
    token: str | None = field(repr=False)
    tls: ssl.SSLContext | bool
    tls_server_name: str | None
    proxy: str | None = field(repr=False)
    ca_pem: str | None
    namespace: str
    rotates: bool
    """Whether loading again is a cheap file read, worth doing before the token expires."""
    impersonation: tuple[tuple[str, str], ...] = ()
    """Headers for every request. A name may come more than once."""
    expires_at: float | None = None
    """In seconds since the epoch, if an exec plugin gave the time."""
    context: str | None = None
    """The kubeconfig's context that they came from."""


@dataclass(frozen=True, slots=True)
class Kubeconfig:
    """With no path: the files in `KUBECONFIG`, else `~/.kube/config`, else the pod's service account."""

    path: str | Path | None = None
    context: str | None = None
    newest_token: Callable[[str], Awaitable[str]] | None = None
    """Is given the file's token, for a process that renews that itself."""

    async def load(self) -> Credentials:
        credentials = await self._read()
        if self.newest_token is None or not credentials.token:
            return credentials
        token = await self.newest_token(credentials.token)
        return credentials if token == credentials.token else replace(credentials, token=token, rotates=True)

    async def _read(self) -> Credentials:
        # Only one source is tried, so that a bad kubeconfig never falls back to another cluster.
        files = self._files()
        try:
            return await _credentials(choose_context(files, self.context) if files else _pod_context())
        except Unusable as error:
            if not files:
                raise FleetError(
                    f"Cannot use the pod's service account: {error.cause}; mount its token, or give --kubeconfig."
                ) from None
            raise FleetError(f"Cannot use kubeconfig {os.pathsep.join(map(str, files))}: {error}.") from None

    def _files(self) -> list[Path]:
        """Empty if the pod's service account is to be used."""
        chosen = str(self.path or "") or os.environ.get("KUBECONFIG", "")
        names = [chosen] if self.path else (chosen or _DEFAULT).split(os.pathsep)
        # Path.expanduser raises in a pod whose user has no home.
        paths = [Path(os.path.expanduser(name)) for name in names if name]  # noqa: PTH111
        in_pod = not chosen and not self.context and "KUBERNETES_SERVICE_HOST" in os.environ
        if in_pod and _SERVICE_ACCOUNT.is_dir() and not os.access(paths[0], os.F_OK):
            return []
        if existing := [path for path in paths if not _is_missing(path)]:
            return existing
        raise FleetError(
            f"There is no kubeconfig at {chosen or _DEFAULT}; give the path of one with --kubeconfig or KUBECONFIG."
        )


def _is_missing(path: Path) -> bool:
    """A file in a closed folder is not missing: to skip it would let a later file's context win."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


async def _credentials(context: Context) -> Credentials:
    cluster, impersonation = Cluster.read(context.cluster), impersonation_headers(context.user)
    identity = await identity_of(context.user, cluster)
    return Credentials(
        server=cluster.server.rstrip("/"),
        token=identity.token or None,
        tls=tls_for(cluster, identity),
        tls_server_name=cluster.tls_server_name,
        proxy=cluster.proxy,
        ca_pem=cluster.authority.decode(errors="replace") if cluster.authority else None,
        namespace=context.namespace,
        rotates=context.user.has("tokenFile"),
        impersonation=impersonation,
        expires_at=identity.expires_at,
        context=context.name or None,
    )


def _pod_context() -> Context:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = Fields({"server": server, "certificate-authority": "ca.crt"}, "the pod", _SERVICE_ACCOUNT)
    namespace = os.environ.get("POD_NAMESPACE", "")
    with suppress(OSError):
        namespace = namespace or (_SERVICE_ACCOUNT / "namespace").read_text().strip()
    return Context("", namespace or "default", cluster, Fields({"tokenFile": "token"}, "the pod", _SERVICE_ACCOUNT))

"""The TLS settings for one cluster and one identity."""

import os
import ssl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fleet.runtime.kubeconfig.cluster import Cluster
from fleet.runtime.kubeconfig.fields import Unusable
from fleet.runtime.kubeconfig.identity import Identity


def tls_for(cluster: Cluster, identity: Identity) -> ssl.SSLContext | bool:
    """True stands for the HTTP client's own context, which has already read the system's authorities."""
    if cluster.authority is None and not cluster.insecure and not identity.certificate:
        return True
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if cluster.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif cluster.authority is None:
        context.load_default_certs()
    else:
        _trust(context, cluster.authority)
    if identity.certificate:
        _present(context, identity)
    return context


def _trust(context: ssl.SSLContext, authority: bytes) -> None:
    # Go trusts every certificate that it is given, whether or not it is a root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
    except (ssl.SSLError, ValueError):
        raise Unusable("its certificate authority is not a PEM certificate") from None


def _present(context: ssl.SSLContext, identity: Identity) -> None:
    try:
        with _as_file(identity.certificate + b"\n" + identity.key) as path:
            # With no password given, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(path, password="")
    except ssl.SSLError:
        raise Unusable("its client certificate and key are not a matching pair in unencrypted PEM") from None
    except OSError as error:
        raise Unusable(f"its client key cannot be loaded ({error.strerror})", "set TMPDIR to a usable folder") from None


@contextmanager
def _as_file(content: bytes) -> Iterator[Path]:
    """`ssl` reads keys only from files. On Linux this one is in memory, so even a crash leaves no key on disk."""
    if sys.platform == "linux" and hasattr(os, "memfd_create") and Path("/proc/self/fd").is_dir():
        with os.fdopen(os.memfd_create("client-key"), "wb", buffering=0) as file:
            file.write(content)
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as private_folder:
            (path := Path(private_folder, "client.pem")).write_bytes(content)
            yield path

"""Keys, certificates and kubeconfigs. Keys are P-256, which takes microseconds to make where RSA takes a second."""

import base64
import ipaddress
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from fleet.sandbox import addresses
from fleet.sandbox.state import write_private

LIFETIME = timedelta(days=365)
_IN_CLUSTER = "kubernetes.default.svc"
_AUTHORITY = x509.Name.from_rfc4514_string("CN=fleet-sandbox-ca")
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True,
    key_cert_sign=True,
    crl_sign=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    encipher_only=False,
    decipher_only=False,
)


class Access(NamedTuple):
    server: str
    token: str


def write_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    write_private(path, pem.decode())
    return key


def write_certificates(folder: Path) -> None:
    """ca.crt, and server.crt with server.key for loopback and for pods. The authority's key is never stored."""
    authority_key = ec.generate_private_key(ec.SECP256R1())
    authority = (
        _certificate(_AUTHORITY, authority_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_SIGNS_CERTIFICATES, critical=True)
    )
    hosts = [
        *(x509.IPAddress(ipaddress.ip_address(each)) for each in ("127.0.0.1", addresses.API_SERVICE)),
        *map(x509.DNSName, ("localhost", addresses.HUB_NAME, _IN_CLUSTER, f"{_IN_CLUSTER}.cluster.local")),
    ]
    # An API server shows the same certificate to its kubelet.
    uses = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    server = (
        _certificate(x509.Name.from_rfc4514_string("CN=kube-apiserver"), write_key(folder / "server.key"))
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(uses, critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()), critical=False)
    )
    for name, unsigned in (("ca.crt", authority), ("server.crt", server)):
        signed = unsigned.sign(authority_key, hashes.SHA256())
        (folder / name).write_bytes(signed.public_bytes(serialization.Encoding.PEM))


def _certificate(subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return x509.CertificateBuilder(
        issuer_name=_AUTHORITY,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(hours=1),
        not_valid_after=now + LIFETIME,
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def write_kubeconfig(path: Path, ca: Path, contexts: Mapping[str, Access]) -> Path:
    """A self-contained kubeconfig whose current context is the first."""
    authority = base64.b64encode(ca.read_bytes()).decode()
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": next(iter(contexts)),
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in contexts],
        "clusters": [
            {"name": name, "cluster": {"server": access.server, "certificate-authority-data": authority}}
            for name, access in contexts.items()
        ],
        "users": [{"name": name, "user": {"token": access.token}} for name, access in contexts.items()],
    }
    return write_private(path, yaml.safe_dump(config, sort_keys=False))

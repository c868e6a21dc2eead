"""The conda-forge packages that the sandbox's programs come from, pinned for Linux on x86-64."""

from typing import NamedTuple


class Package(NamedTuple):
    file: str
    """As conda-forge names it: NAME-VERSION-BUILD and a suffix."""
    sha256: str


class Toolset(NamedTuple):
    """Programs that are downloaded together into one folder."""

    name: str
    title: str
    programs: tuple[str, ...]
    packages: tuple[Package, ...]
    specs: tuple[str, ...] = ()
    """What to ask the channel for on a platform that has no pins."""


CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
_ETCD = Package("etcd-3.4.16-ha8f183a_0.tar.bz2", "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4")


def _kubernetes(version: str, build: str, **sha256: str) -> Toolset:
    packages = (Package(f"kubernetes-{part}-{version}.{build}.conda", digest) for part, digest in sha256.items())
    specs = (f"kubernetes-server {version}.*", f"kubernetes-client {version}.*", "etcd")
    return Toolset(f"kubernetes-{version}", f"Kubernetes {version} and etcd", CONTROL_PLANE, (*packages, _ETCD), specs)


DEFAULT_KUBERNETES = "1.34"
KUBERNETES = {
    "1.33": _kubernetes(
        "1.33",
        "4-hc050d84_0",
        server="a961963d4f91b4763933e3ca79fe67572a9a3a3826b1dfea4e159d0aca2f4cb9",
        node="9b18045f00f969cfd1691a7744bdd536e531c80b01178b73fadfc3fc181cb8aa",
        client="70e226ee1a834aa3d9d7010cdeebc5f51f52b0c370fb34e62a8ff1c8b4af32a1",
    ),
    "1.34": _kubernetes(
        "1.34",
        "3-h6950dcc_0",
        server="631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
        node="d1f62e267993e810823d9feecd9937b0295115d285a703e345630a9df4131c16",
        client="1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
    ),
}
POD_NETWORK = Toolset(
    "pod-network",
    "CoreDNS and the CNI plugins",
    ("coredns", "host-local", "loopback", "ptp"),
    (
        Package("coredns-1.8.4-ha8f183a_0.tar.bz2", "c08a38880c25d4e5ac2be81f308530d3be55a25b7ee6cbeea67552a449273c7e"),
        Package(
            "cni-plugins-1.3.0-ha8f183a_0.conda", "0bc7985c802700112d0e6de90bebf300518a7bf68d2767b5654ce7f90bc98245"
        ),
    ),
    ("coredns", "cni-plugins"),
)

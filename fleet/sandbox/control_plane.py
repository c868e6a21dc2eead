"""The command lines of etcd and of one cluster's control plane."""

import json
import secrets
import subprocess
from pathlib import Path

import psutil

from fleet.api.meta import Json
from fleet.sandbox import addresses
from fleet.sandbox.addresses import node_name
from fleet.sandbox.credentials import Access, write_key, write_kubeconfig
from fleet.sandbox.state import ClusterRecord, Folder, ProcessRecord, write_private

# Unix sockets in a private folder: etcd asks for no credentials, so it must not be open to other users on loopback.
ETCD_SOCKET = "client.sock:0"
_ETCD_PEER = "unix://peer.sock:0"
# Collecting garbage half as often makes the start markedly cheaper, for some more memory.
_GO_ENV = {"GOGC": "200"}
_API_SERVER_SHARE = 0.65
"""Of the machine's memory. Near it, an API server collects garbage more often instead of growing."""
_WITHOUT_PODS = (
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    # A simulated node is ready from the start.
    "--disable-admission-plugins=TaintNodesByCondition",
)
_CLIENT_FLAGS = ("--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000")

_USERS = {
    "kube-controller-manager": "system:kube-controller-manager",
    "kube-scheduler": "system:kube-scheduler",
    "kube-proxy": "system:kube-proxy",
    "coredns": "system:coredns",
}
DNS_RIGHTS: Json = {
    "apiVersion": "rbac.authorization.k8s.io/v1",
    "kind": "ClusterRoleBinding",
    "metadata": {"name": _USERS["coredns"]},
    "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
    "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": _USERS["coredns"]}],
}


def egress_socket(cluster: str) -> str:
    """Through which an API server reaches its real node. It is beside etcd's."""
    return f"{cluster}-egress.sock"


def etcd(binaries: Path, folder: Folder) -> ProcessRecord:
    program = str(binaries / "etcd")
    # Before 3.4.31 etcd cannot report a watch's progress on request, so it has to volunteer it. 3.6 renamed the flag.
    progress = ("--watch-progress-notify-interval=5s", "--experimental-watch-progress-notify-interval=5s")
    return ProcessRecord(
        argv=[
            program,
            f"--data-dir={folder.etcd / 'data'}",
            f"--listen-client-urls=unix://{ETCD_SOCKET}",
            f"--advertise-client-urls=unix://{ETCD_SOCKET}",
            f"--listen-peer-urls={_ETCD_PEER}",
            f"--initial-advertise-peer-urls={_ETCD_PEER}",
            f"--initial-cluster=default={_ETCD_PEER}",
            f"--quota-backend-bytes={8 * 2**30}",
            "--logger=zap",
            "--log-level=warn",
            *_first_accepted(program, *progress),
            *_first_accepted(program, "--unsafe-no-fsync"),
        ],
        env=_GO_ENV | {"ETCD_UNSUPPORTED_ARCH": "arm64"},
    )


def _first_accepted(program: str, *flags: str) -> list[str]:
    for flag in flags:
        try:
            if subprocess.run([program, flag, "--version"], capture_output=True, check=False).returncode == 0:
                return [flag]
        except OSError:
            break  # Starting the program reports why it cannot run.
    return []


class ControlPlane:
    """Has keys and tokens of its own, so that one cluster's credentials are refused by another."""

    def __init__(self, name: str, cluster: ClusterRecord, binaries: Path, folder: Folder, real_node: bool) -> None:
        self._real_node = real_node
        self._name, self._cluster, self._binaries, self._folder = name, cluster, binaries, folder
        self._signing_key = folder.credentials / f"{name}-service-accounts.key"
        self._tokens = folder.credentials / f"{name}-tokens.csv"

    def write_credentials(self) -> None:
        write_key(self._signing_key)
        users = [f"{self._cluster.admin_token},admin,admin,system:masters"]
        for component, user in (_USERS | {"kubelet": f"system:node:{node_name(self._name)}"}).items():
            access = Access(self._cluster.server, secrets.token_urlsafe())
            users.append(f"{access.token},{user},{component}" + ",system:nodes" * (component == "kubelet"))
            write_kubeconfig(self._kubeconfig(component), self._folder.ca, {self._name: access})
        write_private(self._tokens, "\n".join(users) + "\n")

    def api_server(self, extra_flags: tuple[str, ...]) -> ProcessRecord:
        argv = [
            str(self._binaries / "kube-apiserver"),
            f"--etcd-servers=unix://{ETCD_SOCKET}",
            f"--etcd-prefix=/{self._name}",
            "--etcd-count-metric-poll-period=0",
            "--bind-address=127.0.0.1",
            *(self._flags_for_a_real_node() if self._real_node else _WITHOUT_PODS),
            f"--secure-port={self._cluster.port}",
            f"--tls-cert-file={self._folder.credentials / 'server.crt'}",
            f"--tls-private-key-file={self._folder.credentials / 'server.key'}",
            f"--token-auth-file={self._tokens}",
            "--authorization-mode=Node,RBAC",
            f"--service-account-issuer=https://{self._name}.sandbox.invalid",
            f"--service-account-key-file={self._signing_key}",
            f"--service-account-signing-key-file={self._signing_key}",
            f"--service-cluster-ip-range={addresses.SERVICES}",
            "--allow-privileged=true",
            "--enable-priority-and-fairness=false",
            "--max-requests-inflight=2000",
            "--max-mutating-requests-inflight=1000",
            # Without it, open watches hold up a shutdown for a minute.
            "--shutdown-send-retry-after=true",
            *extra_flags,
        ]
        env = _GO_ENV | {"GOMEMLIMIT": str(int(psutil.virtual_memory().total * _API_SERVER_SHARE))}
        return ProcessRecord(argv=argv, env=env, ready_url=f"{self._cluster.server}/readyz")

    def controller_manager(self) -> ProcessRecord:
        return self._component(
            "kube-controller-manager",
            *(() if self._real_node else self._flags_for_simulated_nodes()),
            "--use-service-account-credentials=true",
            f"--service-account-private-key-file={self._signing_key}",
            f"--root-ca-file={self._folder.ca}",
        )

    def scheduler(self) -> ProcessRecord:
        return self._component("kube-scheduler")

    def _flags_for_simulated_nodes(self) -> list[str]:
        return [
            # They send no heartbeats.
            "--node-monitor-grace-period=87600h",
            # It creates this folder, by default in /usr.
            f"--flex-volume-plugin-dir={self._folder.etcd / 'volume-plugins'}",
        ]

    def _flags_for_a_real_node(self) -> list[str]:
        connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": egress_socket(self._name)}}}
        egress = {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        }
        credentials = self._folder.credentials
        return [
            f"--advertise-address={addresses.NODE}",
            "--endpoint-reconciler-type=master-count",
            f"--egress-selector-config-file={write_private(credentials / f'{self._name}-egress', json.dumps(egress))}",
            "--kubelet-preferred-address-types=InternalIP",
            f"--kubelet-client-certificate={credentials / 'server.crt'}",
            f"--kubelet-client-key={credentials / 'server.key'}",
        ]

    def _component(self, program: str, *flags: str) -> ProcessRecord:
        argv = [str(self._binaries / program), f"--kubeconfig={self._kubeconfig(program)}", *_CLIENT_FLAGS, *flags]
        return ProcessRecord(argv=argv, env=_GO_ENV)

    def _kubeconfig(self, component: str) -> Path:
        return self._folder.component_kubeconfig(self._name, component)

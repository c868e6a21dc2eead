"""The command lines and settings of what runs on a node. A node has no cgroups, so they must not ask for any."""

import json
from pathlib import Path

from fleet.sandbox import addresses
from fleet.sandbox.real.images import PAUSE
from fleet.sandbox.state import Folder

CONTAINERD_SOCKET = "/run/containerd/containerd.sock"
SETTINGS = Path("/run/node")


def import_images(socket: str = CONTAINERD_SOCKET) -> list[str]:
    """The arguments of a `ctr` that reads an archive from its standard input."""
    return ["--address", socket, "--namespace", "k8s.io", "images", "import", "-"]


def containerd(plugins: Path) -> list[str]:
    # ptp routes between pods, so that Services work without the kernel's filter for bridges.
    ipam = {"type": "host-local", "subnet": addresses.PODS, "routes": [{"dst": "0.0.0.0/0"}]}
    network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": ipam}]}
    networks = Path(_write("cni/pods.conflist", json.dumps(network))).parent
    settings = f"""
        version = 2
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{PAUSE}"
        disable_cgroup = true
        disable_apparmor = true
        disable_hugetlb_controller = true
        restrict_oom_score_adj = true
        cni = {{ bin_dir = {json.dumps(str(plugins), ensure_ascii=False)}, conf_dir = "{networks}" }}
    """
    return ["containerd", "--log-level=warn", "--config", _write("containerd.toml", settings)]


def kubelet(binaries: Path, folder: Folder, cluster: str) -> list[str]:
    settings = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}",
        "authentication": {"webhook": {"enabled": False}, "x509": {"clientCAFile": str(folder.ca)}},
        "authorization": {"mode": "AlwaysAllow"},
        "clusterDNS": [addresses.NODE],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        # Resizing needs a cgroup for each pod. Without one the kubelet panics, as when a pod is deleted by force.
        "featureGates": {"KubeletInUserNamespace": True, "InPlacePodVerticalScaling": False},
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "localStorageCapacityIsolation": False,
        "makeIPTablesUtilChains": False,
        "oomScoreAdj": 0,
        # A loaded image could not be pulled again.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "0%"},
    }
    return [
        str(binaries / "kubelet"),
        f"--config={_write('kubelet.json', json.dumps(settings))}",
        f"--kubeconfig={folder.component_kubeconfig(cluster, 'kubelet')}",
        f"--hostname-override={addresses.node_name(cluster)}",
        f"--node-ip={addresses.NODE}",
    ]


def kube_proxy(binaries: Path, folder: Folder, cluster: str) -> list[str]:
    return [
        str(binaries / "kube-proxy"),
        f"--kubeconfig={folder.component_kubeconfig(cluster, 'kube-proxy')}",
        f"--hostname-override={addresses.node_name(cluster)}",
        f"--cluster-cidr={addresses.PODS}",
        "--proxy-mode=nftables",
        "--oom-score-adj=0",
        "--conntrack-max-per-core=0",
        "--conntrack-tcp-timeout-established=0",
        "--conntrack-tcp-timeout-close-wait=0",
    ]


def coredns(plugins: Path, folder: Folder, cluster: str) -> list[str]:
    kubeconfig = _write("coredns.kubeconfig", folder.component_kubeconfig(cluster, "coredns").read_text())
    corefile = f""". {{
        bind {addresses.NODE}
        errors
        hosts /dev/null {{
            {addresses.NODE} {addresses.HUB_NAME}
            fallthrough cluster.local in-addr.arpa
        }}
        kubernetes cluster.local in-addr.arpa {{
            kubeconfig {kubeconfig} {cluster}
            pods insecure
        }}
    }}"""
    return [str(plugins / "coredns"), "-conf", _write("Corefile", corefile)]


def _write(name: str, text: str) -> str:
    (path := SETTINGS / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return str(path)

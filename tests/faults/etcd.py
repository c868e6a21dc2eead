"""Takes one cluster of a sandbox back in time. They share an etcd, so only the keys under its prefix are restored."""

import json
import subprocess
from base64 import b64decode

from fleet.sandbox.control_plane import ETCD_SOCKET


def dump(sandbox, cluster):
    listed = json.loads(_etcdctl(sandbox, "get", f"/{cluster}/", "--prefix", "--write-out=json"))
    return {b64decode(each["key"]).decode(): b64decode(each["value"]) for each in listed["kvs"] if "lease" not in each}


def restore(sandbox, cluster, saved):
    """As `etcdutl snapshot restore --bump-revision` leaves it. Fleet's processes are not stopped."""
    server, controllers = sandbox.api_server(cluster), sandbox.processes[f"{cluster}-controller-manager"]
    controllers.kill()
    server.kill()
    present = dump(sandbox, cluster)
    for key in present.keys() - saved.keys():
        _etcdctl(sandbox, "del", key)
    for key, value in saved.items() - present.items():
        _etcdctl(sandbox, "put", key, stdin=value)
    server.start()
    controllers.start()


def _etcdctl(sandbox, *arguments, stdin=b""):
    command = [sandbox.kubectl.with_name("etcdctl"), f"--endpoints=unix://{ETCD_SOCKET}", *arguments]
    return subprocess.run(command, input=stdin, cwd=sandbox.folder.etcd, capture_output=True, check=True).stdout

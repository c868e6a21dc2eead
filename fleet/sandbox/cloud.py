"""What a cloud provider does for a cluster: it gives claims a volume and LoadBalancer Services an address."""

import shutil
from collections.abc import Awaitable, Callable
from ipaddress import ip_address, ip_network
from pathlib import Path

from fleet.api import kinds
from fleet.api.meta import Json, Key, Resource
from fleet.api.store import Whole
from fleet.runtime.client import Client
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue
from fleet.sandbox.addresses import LOAD_BALANCERS, SERVICES

_PROVISIONER = "sandbox.fleetctl.dev/local"
_VOLUMES = "/var/lib/volumes"
_SERVICE = Resource("", "v1", "Service", "services", True)
_VOLUME = Resource("", "v1", "PersistentVolume", "persistentvolumes", False)
STORAGE_CLASS: Json = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": _PROVISIONER,
}


def volume_for(claim: Json) -> Json | None:
    """Kubernetes names a provisioner on a claim that no volume fits, and binds it to the one that appears."""
    metadata, spec = claim["metadata"], claim["spec"]
    asked = metadata.get("annotations", {}).get("volume.kubernetes.io/storage-provisioner")
    if asked != _PROVISIONER or spec.get("volumeName") or "deletionTimestamp" in metadata:
        return None
    name = f"pvc-{metadata['uid']}"
    return _VOLUME.new(
        Key("", name),
        metadata={"annotations": {"pv.kubernetes.io/provisioned-by": _PROVISIONER}},
        spec={
            "claimRef": {field: metadata[field] for field in ("namespace", "name", "uid")},
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "accessModes": spec["accessModes"],
            "volumeMode": spec.get("volumeMode", "Filesystem"),
            "storageClassName": spec["storageClassName"],
            "persistentVolumeReclaimPolicy": "Delete",
            "hostPath": {"path": f"{_VOLUMES}/{name}"},
        },
    )


def address_for(service: Json) -> str | None:
    """It follows from the cluster address, so no two Services get the same."""
    spec = service["spec"]
    if spec.get("type") != "LoadBalancer" or "loadBalancerClass" in spec:
        return None
    offset = int(ip_address(spec["clusterIP"])) - int(ip_network(SERVICES).network_address)
    return str(ip_network(LOAD_BALANCERS)[offset])


def play_cloud(manager: Manager, client: Client, name: str, root: Path | None = None) -> None:
    """`root` is a real node's root folder. Without one, volumes have no files."""
    volumes = root and root / _VOLUMES.lstrip("/")

    async def provision(claim: Whole) -> None:
        if volume := volume_for(claim.body):
            if volumes:
                (folder := volumes / volume["metadata"]["name"]).mkdir(parents=True, exist_ok=True)
                folder.chmod(0o777)
            await client.apply(_VOLUME, volume, force=True)

    async def reclaim(volume: Whole) -> None:
        is_ours = volume.body["metadata"].get("annotations", {}).get("pv.kubernetes.io/provisioned-by") == _PROVISIONER
        is_done = (volume.status.get("phase"), volume.spec["persistentVolumeReclaimPolicy"]) == ("Released", "Delete")
        if is_ours and is_done and not volume.meta.terminating:
            await client.delete(_VOLUME, volume.meta.key, resource_version=volume.meta.resource_version)
            if volumes:
                shutil.rmtree(volumes / volume.meta.name, ignore_errors=True)

    async def expose(service: Whole) -> None:
        if (address := address_for(service.body)) and not service.status.get("loadBalancer"):
            status = {"loadBalancer": {"ingress": [{"ip": address}]}}
            await client.patch(_SERVICE, service.meta.key, {"status": status}, subresource="status")

    for resource, act in ((kinds.CLAIM, provision), (_VOLUME, reclaim), (_SERVICE, expose)):
        _for_each_change(manager, Informer(client, resource, Whole.of), f"{name}-{resource.plural}", act)


def _for_each_change(
    manager: Manager, informer: Informer[Whole], name: str, act: Callable[[Whole], Awaitable[None]]
) -> None:
    queue = WorkQueue[Key](name)
    manager.add_informer(informer).on_change(lambda _, new: queue.add(new.meta.key) if new else None)

    async def reconcile(key: Key) -> None:
        if found := informer.get(key):
            await act(found)

    manager.add_controller(name, queue, reconcile)

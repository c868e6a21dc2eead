"""Manifests that show only what matters to a test."""


def manifest(api_version, kind, name, namespace="", *, labels=None, annotations=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {"apiVersion": api_version, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}, **fields}


def namespace(name, **metadata):
    return manifest("v1", "Namespace", name, **metadata)


def config_map(name, namespace, data=None, **metadata):
    return manifest("v1", "ConfigMap", name, namespace, data={"key": "value"} if data is None else data, **metadata)


def deployment(name, namespace, *, image="web:1", replicas=1, requests=None, **metadata):
    """With the image `web:broken` it never becomes available."""
    container = {"name": "main", "image": image} | ({"resources": {"requests": requests}} if requests else {})
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return manifest("apps/v1", "Deployment", name, namespace, spec=spec, **metadata)


def selector(kind, name="", group="", version="v1", **fields):
    return {"group": group, "version": version, "kind": kind, **({"name": name} if name else {}), **fields}


def placement(name, policy=None, *, selectors=None, namespace="", **spec):
    """Selects the namespace of the same name unless told otherwise. With `namespace` it is a ResourcePlacement."""
    spec["resourceSelectors"] = [selector("Namespace", name)] if selectors is None else selectors
    kind = "ResourcePlacement" if namespace else "ClusterResourcePlacement"
    policy = {"policy": policy} if policy else {}
    return manifest("placement.kubernetes-fleet.io/v1beta1", kind, name, namespace, spec=spec | policy)


def pick_all(labels=None, **fields):
    return {"placementType": "PickAll", **_requiring(labels), **fields}


def pick_n(count, labels=None, **fields):
    return {"placementType": "PickN", "numberOfClusters": count, **_requiring(labels), **fields}


def pick_fixed(*clusters):
    return {"placementType": "PickFixed", "clusterNames": list(clusters)}


def _requiring(labels):
    terms = {"clusterSelectorTerms": [{"labelSelector": {"matchLabels": labels}}]}
    return (
        {"affinity": {"clusterAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}} if labels else {}
    )

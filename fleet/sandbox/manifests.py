"""Installs the manifests that Fleet ships on a sandbox cluster."""

from collections.abc import Callable

from fleet.api import kinds
from fleet.api.meta import Json, Key
from fleet.sandbox.admin import Admin

Wait = Callable[[Callable[[], object], str], None]

_RUN_AS_PROCESSES = ("Deployment", "PodDisruptionBudget")
_POLICY_KINDS = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
_PROBE = "fleet-sandbox-probe"
HOST_FOLDER_POLICY = "sandbox-host-folders"


def install(admin: Admin, objects: list[Json], wait: Wait) -> None:
    """Apply all but the policies and the workloads, and return when the new kinds are served."""
    wanted = [obj for obj in objects if obj["kind"] not in _RUN_AS_PROCESSES + _POLICY_KINDS]
    for obj in sorted(wanted, key=lambda obj: obj["kind"] != kinds.NAMESPACE.kind):
        admin.apply(obj)
    served = [
        (f"{crd['spec']['group']}/{version['name']}", crd["spec"]["names"]["kind"])
        for crd in wanted
        if crd["kind"] == kinds.CRD.kind
        for version in crd["spec"]["versions"]
        if version["served"]
    ]
    wait(lambda: all(admin.serves(*kind) for kind in served), "Fleet's CRDs to be served")


def enforce_policies(admin: Admin, objects: list[Json], wait: Wait) -> None:
    """Apply the admission policies, and return when they are in force.

    Nothing reports that moment. But the API server loads policies in the order they were written, so when one that
    is written last refuses a request, all are loaded.
    """
    policies = [obj for obj in objects if obj["kind"] in _POLICY_KINDS]
    if not policies:
        return
    for obj in [*policies, *_probe_policy()]:
        admin.apply(obj)
    request = kinds.CONFIG_MAP.new(Key("default", _PROBE))
    wait(lambda: not admin.admits(request), "the admission policies to take effect")
    for obj in _probe_policy():
        admin.delete(obj)


def host_folder_policy() -> list[Json]:
    """For a controller manager that runs outside a node: it would delete the folder of such a volume on the machine."""
    rule = {"operations": ["CREATE", "UPDATE"], "resources": ["persistentvolumes"]}
    validation = {
        "expression": "!has(object.spec.hostPath) || !object.spec.hostPath.path.contains('/tmp/') "
        "|| object.spec.persistentVolumeReclaimPolicy != 'Delete'",
        "message": "Kubernetes would delete this folder on your own machine; use the reclaim policy Retain",
    }
    return _policy(HOST_FOLDER_POLICY, rule, validation)


def _probe_policy() -> list[Json]:
    rule = {"operations": ["CREATE"], "resources": ["configmaps"], "resourceNames": [_PROBE]}
    return _policy(_PROBE, rule, {"expression": "false"})


def _policy(name: str, rule: Json, validation: Json) -> list[Json]:
    rules = [{"apiGroups": [""], "apiVersions": ["v1"], **rule}]
    specs: tuple[Json, Json] = (
        {"matchConstraints": {"resourceRules": rules}, "validations": [validation]},
        {"policyName": name, "validationActions": ["Deny"]},
    )
    return [
        {"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        for kind, spec in zip(_POLICY_KINDS, specs, strict=True)
    ]

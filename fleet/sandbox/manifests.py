"""Installs the manifests that Fleet ships on a sandbox cluster."""

from collections.abc import Callable

from fleet.api import kinds
from fleet.api.meta import Json, Key
from fleet.sandbox.admin import Admin

Wait = Callable[[Callable[[], object], str], None]

_RUN_AS_PROCESSES = ("Deployment", "PodDisruptionBudget")
_POLICY_KINDS = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
_PROBE = "fleet-sandbox-probe"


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


def _probe_policy() -> list[Json]:
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["configmaps"],
        "resourceNames": [_PROBE],
    }
    specs: tuple[Json, Json] = (
        {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]},
        {"policyName": _PROBE, "validationActions": ["Deny"]},
    )
    return [
        {"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": _PROBE}, "spec": spec}
        for kind, spec in zip(_POLICY_KINDS, specs, strict=True)
    ]

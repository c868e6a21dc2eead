"""A team with rights in one namespace of the hub."""

import yaml

from fleet.api import kinds
from fleet.api.meta import Key
from tests.harness.builders import manifest, namespace, placement, selector
from tests.harness.in_process import against
from tests.harness.waiting import eventually

RBAC = "rbac.authorization.k8s.io"


def role_binding(name, namespace, role, subject, kind="ClusterRole"):
    role_ref = {"apiGroup": RBAC, "kind": kind, "name": role}
    return manifest(f"{RBAC}/v1", "RoleBinding", name, namespace, roleRef=role_ref, subjects=[subject])


class Team:
    """Its namespace is `name`, and has the label `team: <fleet.name>`."""

    def __init__(self, fleet, name=None):
        self.fleet, self.admin, self.name = fleet, fleet.hub, name or fleet.name
        self.admin.create(namespace(self.name, labels={"team": fleet.name}))

    def onboard(self, suffix="", **spec):
        spec["namespaceSelector"] = {"matchLabels": {"team": self.fleet.name}}
        tenant = self.admin.create(kinds.TENANT.new(Key("", self.fleet.name + suffix), spec=spec))
        eventually(lambda: self.name in self.admin.refresh(tenant)["status"]["namespaces"])
        return tenant

    def user(self, role, *rules):
        """A Kube for someone with this ClusterRole here, and these further rules."""
        name = f"{self.name}-{role}-{len(rules)}"
        subject = {"apiGroup": RBAC, "kind": "User", "name": name}
        if rules:
            self.admin.create(manifest(f"{RBAC}/v1", "Role", name, self.name, rules=list(rules)))
            self.admin.create(role_binding(f"{name}-more", self.name, name, subject, "Role"))
        self.admin.create(role_binding(name, self.name, role, subject))
        attributes = {"namespace": self.name, "verb": "list", "group": kinds.PLACEMENT_GROUP}
        spec = {"user": name, "resourceAttributes": attributes | {"resource": "resourceplacements"}}
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(lambda: self.admin.request("POST", path, review)["status"]["allowed"])
        kube = self.admin.impersonating(name)
        kube.user_name = name
        return kube

    def kubeconfig(self, user, folder):
        config = yaml.safe_load(self.fleet.sandbox.kubeconfig("hub").read_text())
        config["users"][0]["user"]["as"] = user.user_name
        (path := folder / user.user_name).write_text(yaml.safe_dump(config))
        return path

    def fleetctl(self, user, folder):
        return against(self.kubeconfig(user, folder))

    def placement(self, policy, name="web", **spec):
        selectors = spec.pop("selectors", [selector("Deployment", name, group="apps")])
        return placement(name, policy, selectors=selectors, namespace=self.name, **spec)

    def wait(self, reason="Ready", message="", name="web"):
        return self.fleet.wait_for("Ready", reason == "Ready", reason, message, name=name, namespace=self.name)

    def clusters(self, name="web"):
        return sorted(self.fleet.bindings(name, self.name))

"""Works made by hand, which the hub leaves alone, for tests of the member agent."""

from urllib.parse import quote

from fleet.api import kinds, names
from tests.harness import builders
from tests.harness.conditions import assert_condition, condition
from tests.harness.waiting import eventually

MEMBER = "member-1"


class Works:
    """One test's Works on one member. Each is called `<test's name>-<suffix>`."""

    def __init__(self, fleet):
        self.hub, self.member, self.name = fleet.hub, fleet.members[MEMBER], fleet.name
        self.hub_namespace = names.member_namespace(MEMBER)

    def namespace(self):
        """Create a namespace on the member that is not Fleet's, and return its name."""
        return self.member.create(builders.namespace(self.name))["metadata"]["name"]

    def put(self, *manifests, suffix="a", work_set=None, lineage=None, binding=None, mirror=False, **strategy):
        """Create or replace a Work. Those with a `work_set` are siblings, and count as made by Fleet's hub."""
        spec = {"workload": {"manifests": list(manifests)}, "applyStrategy": strategy}
        labels = {names.PARENT_PLACEMENT: work_set and self.name, names.PARENT_BINDING: binding}
        work = builders.manifest(
            kinds.WORK.api_version,
            "Work",
            f"{self.name}-{suffix}",
            self.hub_namespace,
            labels={key: value for key, value in labels.items() if value} or None,
            annotations=work_set and {names.WORK_SET: work_set} | ({names.LINEAGE: lineage} if lineage else {}),
            spec=spec | ({"reportBackStrategy": {"type": "Mirror"}} if mirror else {}),
        )
        work["metadata"]["finalizers"] = [names.WORK_FINALIZER]
        return self.hub.apply(work)

    def applied(self, *manifests, suffix="a", **options):
        self.put(*manifests, suffix=suffix, **options)
        return self.wait("Applied", suffix=suffix)

    def find(self, suffix="a"):
        return self.hub.find("Work", f"{self.name}-{suffix}", self.hub_namespace)

    def applied_work(self, suffix="a"):
        return self.member.find("AppliedWork", f"{self.name}-{suffix}")

    def decide_removal(self, suffix="a"):
        work = self.find(suffix)
        return self.hub.patch(work, {"metadata": {"annotations": {names.REMOVAL_DECIDED: work["metadata"]["uid"]}}})

    def delete(self, suffix="a", *, wait=True, by_hand=False):
        if not by_hand and names.WORK_SET in self.find(suffix)["metadata"].get("annotations", {}):
            self.decide_removal(suffix)
        self.hub.delete(("Work", f"{self.name}-{suffix}", self.hub_namespace))
        if wait:
            eventually(lambda: not self.find(suffix))

    def wait(self, type_, status="True", reason=None, *, suffix="a"):
        def holds():
            work = self.find(suffix)
            try:
                assert_condition(work, type_, status, reason)
            except AssertionError as failure:
                failure.add_note(f"In trouble: {_failures(work)}")
                raise
            return work

        return eventually(holds)

    def entry(self, type_, reason, ordinal=0, *, suffix="a"):
        """Wait until a manifest's condition has this reason at the Work's generation, and return its entry."""

        def holds():
            work = self.find(suffix)
            assert work["status"]["conditions"][0]["observedGeneration"] == work["metadata"]["generation"]
            entry = work["status"]["manifestConditions"][ordinal]
            assert (condition(entry, type_) or {}).get("reason") == reason, entry
            return entry

        return eventually(holds)

    def live(self, manifest):
        """The member's copy, or None."""
        metadata = manifest["metadata"]
        kind = f"{manifest['apiVersion']}/{manifest['kind']}"
        return self.member.find(kind, quote(metadata["name"]), metadata.get("namespace", ""))

    def uid(self, manifest):
        metadata = self.live(manifest)["metadata"]
        assert "deletionTimestamp" not in metadata
        return metadata["uid"]

    def owners(self, manifest):
        """By name, with a Work as its suffix."""
        references = self.live(manifest)["metadata"].get("ownerReferences", [])
        return [each["name"].removeprefix(f"{self.name}-") for each in references]

    def kept(self, manifest):
        """Why Fleet left the object, which must have no owner then. None if it is not marked as kept."""
        metadata = self.live(manifest)["metadata"]
        if names.KEPT_FROM not in metadata.get("labels", {}):
            return None
        assert not metadata.keys() & {"ownerReferences", "deletionTimestamp"}
        return metadata["annotations"][names.KEPT_REASON]

    def wait_for_collector(self):
        """Return once the member's garbage collector has collected something that became garbage just now."""
        owner = self.member.create(builders.config_map(f"{self.name}-owner", "default"))
        garbage = builders.config_map(f"{self.name}-garbage", "default")
        self.member.create(owned_by(owner, garbage))
        self.member.delete(owner)
        eventually(lambda: not self.live(garbage))


def owned_by(owner, manifest):
    reference = {field: owner.get(field) or owner["metadata"][field] for field in ("apiVersion", "kind", "name", "uid")}
    return manifest | {"metadata": manifest["metadata"] | {"ownerReferences": [reference]}}


def claim(name, namespace, **metadata):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return builders.manifest("v1", "PersistentVolumeClaim", name, namespace, spec=spec, **metadata)


def pending_claim(name, namespace):
    unbound = claim(name, namespace)
    unbound["spec"]["storageClassName"] = "none"
    return unbound


def wait_bound(cluster, claim):
    return eventually(lambda: (found := cluster.refresh(claim))["status"]["phase"] == "Bound" and found)


def crd(group, *versions):
    """The namespaced kind Widget, which takes any fields."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = [
        {"name": each, "served": True, "storage": not index, "schema": schema, "subresources": {"status": {}}}
        for index, each in enumerate(versions or ["v1"])
    ]
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": served}
    return builders.manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}", spec=spec)


def widget(group, namespace, version="v1", **spec):
    return builders.manifest(f"{group}/{version}", "Widget", "gadget", namespace, spec=spec)


def _failures(work):
    entries = work.get("status", {}).get("manifestConditions", ())
    return [(each["identifier"], bad) for each in entries for bad in each["conditions"] if bad["status"] != "True"]

"""What a user wrote is placed, and what the hub added is not."""

import copy

import pytest

from fleet.api.catalog import Catalog
from fleet.api.kinds import BUNDLE, NAMESPACE
from fleet.api.meta import Key, Resource
from fleet.model.selection.authorship import as_written, why_left_out
from fleet.model.selection.inventory import Entry, Inventory
from fleet.model.selection.rules import PropagationRules
from fleet.model.selection.select import select
from fleet.planning.trimming import trimmed
from tests.harness.builders import deployment, selector
from tests.hub.builders import obj

CONTROLLERS = "kube-controller-manager"


def written_by(manager, fields, **metadata):
    return {"resourceVersion": "1", "managedFields": [{"manager": manager, "fieldsV1": fields}], **metadata}


def claim(manager, *fields, metadata=None, **spec):
    written = written_by(
        manager, {"f:spec": {f"f:{each}": {} for each in ("accessModes", *fields)}}, **(metadata or {})
    )
    return obj("PersistentVolumeClaim", "a", "n", metadata=written, spec=spec)


def slice_of(manager):
    labels = {"endpointslice.kubernetes.io/managed-by": manager}
    return obj("EndpointSlice", "a", "n", "discovery.k8s.io/v1", {"labels": labels})


OWNED = {"ownerReferences": [{"kind": "Deployment"}]}
RESTORED = {"velero.io/restore-name": "monday"}
SCHEDULED = {"annotations": {"batch.kubernetes.io/cronjob-scheduled-timestamp": "2026-01-01T00:00:00Z"}}
TRAVELS = {
    **{
        f"a restored {kind} of a {owner}": (obj(kind, "a", "n", "apps/v1", {"labels": RESTORED | {mark: "7d"}}), False)
        for kind, owner, mark in (
            ("ReplicaSet", "Deployment", "pod-template-hash"),
            ("ControllerRevision", "DaemonSet", "controller-revision-hash"),
            ("ControllerRevision", "StatefulSet", "controller.kubernetes.io/hash"),
        )
    },
    "a restored ReplicaSet that a user wrote": (obj("ReplicaSet", "a", "n", "apps/v1", {"labels": RESTORED}), True),
    "a restored Job of a CronJob": (obj("Job", "a", "n", "batch/v1", SCHEDULED | {"labels": RESTORED}), False),
    "a restored Job that a user wrote": (obj("Job", "a", "n", "batch/v1", {"labels": RESTORED}), True),
    "an owned ReplicaSet": (obj("ReplicaSet", "a", "n", "apps/v1", OWNED), False),
    "a ReplicaSet": (obj("ReplicaSet", "a", "n", "apps/v1"), True),
    "what is being deleted": (
        obj("ConfigMap", "a", "n", metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"}),
        False,
    ),
    "the default account": (obj("ServiceAccount", "default", "n"), False),
    "a token": (obj("Secret", "a", "n", type="kubernetes.io/service-account-token"), False),
    "Helm's record": (obj("Secret", "a", "n", type="helm.sh/release.v1"), False),
    "a Secret": (obj("Secret", "a", "n", type="Opaque"), True),
    "a StatefulSet's claim": (claim(CONTROLLERS), False),
    "a user's claim": (claim("kubectl"), True),
    "a claim with no record": (obj("PersistentVolumeClaim", "a", "n", metadata={"resourceVersion": "1"}), True),
    "a controller's Endpoints": (
        obj("Endpoints", "a", "n", metadata=written_by(CONTROLLERS, {"f:subsets": {}})),
        False,
    ),
    "a user's Endpoints": (obj("Endpoints", "a", "n", metadata=written_by("kubectl", {"f:subsets": {}})), True),
    "a controller's slice": (slice_of("endpointslice-controller.k8s.io"), False),
    "a user's slice": (slice_of("staff"), True),
}


@pytest.mark.parametrize(("subject", "travels"), TRAVELS.values(), ids=TRAVELS)
def test_what_travels_by_the_hub_and_by_a_plan(subject, travels):
    assert [not why_left_out(each) for each in (subject, trimmed(copy.deepcopy(subject)))] == [travels] * 2


def service(*written):
    ports = {f'k:{{"port":{port},"protocol":"TCP"}}': {"f:nodePort": {}} for port in written if isinstance(port, int)}
    fields = {"f:spec": {"f:ports": ports, **{f"f:{each}": {} for each in written}}}
    spec = {
        "clusterIP": "10.0.0.1",
        "ipFamilies": ["IPv4"],
        "ports": [{"port": x, "nodePort": 30000 + x} for x in (42, 43)],
    }
    return obj("Service", "a", "n", metadata=written_by("kubectl", fields), spec=spec)


BOUND = {"annotations": {"pv.kubernetes.io/bound-by-controller": "yes", "pv.kubernetes.io/bind-completed": "yes"}}
SPECS = {
    "a Service": (service(), {"ports": [{"port": 42}, {"port": 43}]}),
    "one with a user's choices": (
        service(42, "ipFamilies"),
        {"ipFamilies": ["IPv4"], "ports": [{"port": 42, "nodePort": 30042}, {"port": 43}]},
    ),
    "a headless one": (obj("Service", "a", "n", spec={"clusterIP": "None"}), {"clusterIP": "None"}),
    "a claim that the hub bound": (claim("kubectl", metadata=BOUND, volumeName="v", storageClassName="s"), {}),
    "one with a class and a volume": (
        claim("kubectl", "storageClassName", volumeName="v", storageClassName="s"),
        {"volumeName": "v", "storageClassName": "s"},
    ),
}


@pytest.mark.parametrize(("subject", "spec"), SPECS.values(), ids=SPECS)
def test_the_hubs_choices_are_dropped_by_the_hub_and_by_a_plan(subject, spec):
    for each in (copy.deepcopy(subject), trimmed(copy.deepcopy(subject))):
        assert as_written(each) == obj(subject["kind"], "a", "n", spec=spec)


def test_finalizers_and_the_marks_of_tools_are_dropped():
    own = {"app.kubernetes.io/instance": "a", "velero.io/exclude-from-backup": "false"}
    marks = dict.fromkeys(
        ("velero.io/backup-name", "kustomize.toolkit.fluxcd.io/name", "argocd.argoproj.io/instance"), "x"
    )
    metadata = {"finalizers": ["x"], "labels": own | marks, "annotations": {"argocd.argoproj.io/tracking-id": "x"}}
    assert as_written(obj("ConfigMap", "a", metadata=metadata)) == obj("ConfigMap", "a", metadata={"labels": own})


def test_a_job_loses_the_selector_that_the_hub_made():
    def job(labels, **spec):
        spec |= {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": dict(labels)}}}
        return obj("Job", "a", "n", "batch/v1", {"labels": dict(labels)}, spec=spec)

    assert as_written(job({"controller-uid": "1", "app": "a"})) == job({"app": "a"})
    manual = job({"controller-uid": "1"}, manualSelector=True)
    assert as_written(copy.deepcopy(manual)) == manual


_NAMESPACED = (
    "v1 ConfigMap",
    "v1 Secret",
    "v1 ServiceAccount",
    "apps/v1 Deployment",
    "batch/v1 Job",
    "batch/v1 CronJob",
)
RESOURCES = {"Namespace": NAMESPACE, "Bundle": BUNDLE} | {
    kind: Resource(*api.rpartition("/")[::2], kind, kind.lower(), True) for api, kind in map(str.split, _NAMESPACED)
}
CATALOG = Catalog(
    served={(each.group, each.version, each.kind): each for each in RESOURCES.values()},
    preferred={(each.group, each.kind): each for each in RESOURCES.values()},
    watchable=set(RESOURCES.values()),
)


def selection(objects, *selectors):
    inventory = Inventory()
    for each in (obj("Namespace", "n"), *objects):
        inventory.put(Entry.read(RESOURCES[each["kind"]], copy.deepcopy(each))[0])
    namespace = "n" if RESOURCES[selectors[0]["kind"]].namespaced else ""
    return select(Key(namespace, "p"), list(selectors), inventory, CATALOG, PropagationRules())


def names_in(found):
    return " ".join(each.meta.name for each in found.entries)


CRON = obj("CronJob", "cron", "n", "batch/v1")
_OWNER = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "cron", "controller": True}
RUN = obj("Job", "run", "n", "batch/v1", {"ownerReferences": [_OWNER]})
JOBS, CRONS = selector("Job", group="batch"), selector("CronJob", group="batch")
CHILDREN = {
    "in a whole namespace": ([CRON, RUN], [selector("Namespace", "n")], "n cron"),
    "there, just after its owner has gone": ([RUN], [selector("Namespace", "n")], "n"),
    "beside its owner": ([CRON, RUN], [JOBS, CRONS], "cron"),
    "just after a selected owner has gone": ([RUN], [JOBS, CRONS], ""),
    "by itself": ([CRON, RUN], [JOBS], "run"),
    "when the labels leave its owner out": (
        [CRON, RUN],
        [JOBS, CRONS | {"labelSelector": {"matchLabels": {"a": "b"}}}],
        "run",
    ),
}


@pytest.mark.parametrize(("objects", "selectors", "placed"), CHILDREN.values(), ids=CHILDREN)
def test_what_a_controller_made_is_placed_only_without_its_owner(objects, selectors, placed):
    found = selection(objects, *selectors)
    assert names_in(found) == placed
    assert [id_.name for id_ in found.left_out] == ([] if "run" in placed else ["run"])


def test_references_are_followed_and_a_missing_one_is_reported():
    web = deployment("web", "n")
    web["spec"]["template"]["spec"] |= {
        "serviceAccountName": "runner",
        "volumes": [{"projected": {"sources": [{"configMap": {"name": "settings"}}, {"secret": {"name": "absent"}}]}}],
        "initContainers": [{"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "key"}}}]}],
    }
    account = obj("ServiceAccount", "runner", "n", imagePullSecrets=[{"name": "pull"}])
    others = [obj("Secret", each, "n") for each in ("key", "pull", "unrelated")] + [obj("ConfigMap", "settings", "n")]
    workloads = selector("Deployment", group="apps", withReferences=True)
    found = selection([web, account, *others], workloads, selector("ConfigMap", "settings"))
    assert names_in(found) == "runner key pull settings web"
    made = obj("Secret", "key", "n", metadata={"ownerReferences": [_OWNER]})
    assert names_in(selection([web, CRON, made], workloads, CRONS)) == "web cron"
    assert [str(id_) for id_ in found.left_out] == ["Secret n/absent"]


@pytest.mark.parametrize(
    ("parts", "placed"),
    [
        ("new/1/2 new/2/2", "b b.2"),
        ("new/1/2 old/2/2", None),
        ("old/1/2 new/2/2", None),
        ("new/1/3 new/2/3", None),
        ("new/2/2", None),
        ("new/1/1 old/2/2", "b"),
        ("old/1/2 old/2/2 new/3/3", "b b.2"),
    ],
)
def test_only_the_whole_of_one_version_of_a_bundle_is_selected(parts, placed):
    def part(text):
        name = f"b.{text.split('/')[1]}".removesuffix(".1")
        metadata = {"labels": {"fleetctl.dev/bundle": "b"}, "annotations": {"fleetctl.dev/bundle-part": text}}
        return BUNDLE.new(Key("", name), metadata=metadata)

    found = selection(map(part, parts.split()), selector("Bundle", "b", BUNDLE.group, BUNDLE.version))
    assert (None if found.incomplete else names_in(found)) == placed

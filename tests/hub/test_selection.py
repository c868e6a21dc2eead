import copy

import pytest

from fleet.api.catalog import Catalog
from fleet.api.errors import FleetError
from fleet.api.kinds import NAMESPACE
from fleet.api.meta import Key, ObjectId, Resource
from fleet.model.selection.chunks import split
from fleet.model.selection.inventory import Entry, Inventory
from fleet.model.selection.rules import PropagationRules, order
from fleet.model.selection.select import interests_in, select
from fleet.model.views.snapshots import Revision, resource_hash
from tests.harness.builders import selector
from tests.hub.builders import obj, snapshot

RESOURCES = {
    "Namespace": NAMESPACE,
    "ClusterRole": Resource("rbac.authorization.k8s.io", "v1", "ClusterRole", "clusterroles", False),
    **{kind: Resource("", "v1", kind, kind.lower(), True) for kind in ("ConfigMap", "Service", "Endpoints", "Pod")},
}
CATALOG = Catalog(
    served={(each.group, each.version, each.kind): each for each in RESOURCES.values()},
    preferred={(each.group, each.kind): each for each in RESOURCES.values()},
    watchable=set(RESOURCES.values()),
)
GONE = {"deletionTimestamp": "2026-01-01T00:00:00Z"}
OBJECTS = [
    obj("Namespace", "shop", metadata={"labels": {"team": "a"}}),
    obj("Namespace", "old", metadata=GONE),
    obj("Namespace", "kube-system", metadata={"labels": {"system": "yes"}}),
    obj("ConfigMap", "b", "shop", metadata={"labels": {"tier": "web"}}),
    *(obj("ConfigMap", "a", namespace) for namespace in ("shop", "old", "default", "kube-system")),
    obj("ConfigMap", "kube-root-ca.crt", "shop"),
    obj("Service", "web", "shop"),
    obj("Endpoints", "web", "shop", metadata={"managedFields": [{"manager": "kube-controller-manager"}]}),
    obj("Endpoints", "manual", "shop"),
    obj("Pod", "web-1", "shop"),
    obj("ClusterRole", "reader", api_version="rbac.authorization.k8s.io/v1"),
]
ROLE = selector("ClusterRole", "reader", "rbac.authorization.k8s.io")
WITH_SELECTORS = {"selectionScope": "NamespaceWithResourceSelectors"}


def entry(each):
    return Entry.read(RESOURCES[each["kind"]], copy.deepcopy(each))[0]


def selection(namespace, selectors):
    inventory = Inventory()
    for each in OBJECTS:
        inventory.put(entry(each))
    return select(Key(namespace, "p"), selectors, inventory, CATALOG, PropagationRules())


VALID = {
    "a namespace brings what may travel": ("", [selector("Namespace", "shop")], "shop a b web manual"),
    "the namespace alone": ("", [selector("Namespace", "shop", selectionScope="NamespaceOnly")], "shop"),
    "selectors inside one namespace": (
        "",
        [selector("ConfigMap", "a"), selector("Namespace", "shop", **WITH_SELECTORS), ROLE],
        "shop a reader",
    ),
    "by label": ("shop", [selector("ConfigMap", labelSelector={"matchLabels": {"tier": "web"}})], "b"),
    "every object of a kind in the placement's namespace": ("shop", [selector("ConfigMap")], "a b"),
    "a missing object is no error": ("", [selector("Namespace", "later")], ""),
    "a terminating namespace yields nothing": ("", [selector("Namespace", "old")], ""),
    "a kind that never travels is skipped": ("shop", [selector("Pod", "web-1")], ""),
    "a placement in default works": ("default", [selector("ConfigMap")], "a"),
}


@pytest.mark.parametrize(("namespace", "selectors", "expected"), VALID.values(), ids=VALID)
def test_valid_selections(namespace, selectors, expected):
    result = selection(namespace, selectors)
    assert (result.invalid, " ".join(each.meta.name for each in result.entries)) == ("", expected)
    assert all(result.interests.intersection(interests_in(each)) for each in result.entries)


INVALID = {
    "unknown kind": ("", [selector("Widget")], "does not serve the kind Widget"),
    "unknown version": ("", [selector("Namespace", version="v2")], "it has version v1"),
    "reached twice": ("", [ROLE, selector("ClusterRole", "", ROLE["group"])], "reader is reached by two selectors"),
    "namespaced kind with no namespace": ("", [selector("ConfigMap", "a")], "ConfigMap is namespaced"),
    "a tenant names a cluster-scoped kind": ("shop", [ROLE], "ClusterRole is cluster-scoped"),
    "a tenant names a namespace": ("shop", [selector("Namespace", "old")], "Namespace is cluster-scoped"),
    "a reserved name that does not exist": ("", [selector("Namespace", "fleet-x")], "fleet-x is reserved"),
    "a label reaches a reserved namespace": (
        "",
        [selector("Namespace", labelSelector={"matchLabels": {"system": "yes"}})],
        "kube-system is reserved",
    ),
    "a reserved namespace alone": (
        "",
        [selector("Namespace", "kube-system", selectionScope="NamespaceOnly")],
        "kube-system is reserved",
    ),
    "a placement in a reserved namespace": ("kube-system", [selector("ConfigMap")], "reserved namespace kube-system"),
    "the one namespace is missing": (
        "",
        [selector("Namespace", "later", **WITH_SELECTORS)],
        "NamespaceWithResourceSelectors mode requires exactly one namespace, but no namespaces were selected",
    ),
    "a malformed label selector": (
        "shop",
        [selector("ConfigMap", labelSelector={"matchExpressions": [{"key": "a", "operator": "Like"}]})],
        "'Like' is not an operator",
    ),
}


@pytest.mark.parametrize(("namespace", "selectors", "message"), INVALID.values(), ids=INVALID)
def test_invalid_selections(namespace, selectors, message):
    assert message in selection(namespace, selectors).invalid


def test_a_change_elsewhere_interests_no_placement():
    interests = selection("", [selector("Namespace", "shop"), selector("Namespace", "later")]).interests
    assert interests.isdisjoint(interests_in(entry(obj("ConfigMap", "a", "other"))))
    assert not interests.isdisjoint(interests_in(entry(obj("Namespace", "later"))))


def test_a_change_of_status_alone_keeps_the_digest():
    service = obj("Service", "web", "shop", spec={"type": "LoadBalancer"})
    later = obj("Service", "web", "shop", metadata={"resourceVersion": "9"}, spec=service["spec"], status={"a": 1})
    assert entry(service).digest == entry(later).digest != entry(service | {"spec": {}}).digest


def test_order_is_by_kind_then_api_then_name():
    expected = [
        ObjectId("scheduling.k8s.io", "v1", "PriorityClass", "", "z"),
        ObjectId("", "v1", "Namespace", "", "z"),
        ObjectId("", "v1", "ConfigMap", "a-b", "x"),
        ObjectId("", "v1", "ConfigMap", "a", "x"),
        ObjectId("serving.dev", "v1", "Service", "a", "z"),
        ObjectId("", "v1", "Service", "a", "a"),
        ObjectId("", "v1", "Endpoints", "a", "z"),
        ObjectId("a.io", "v1", "Zebra", "a", "a"),
        ObjectId("b.io", "v1", "Ant", "a", "a"),
    ]
    assert sorted(set(expected), key=order) == expected


@pytest.mark.parametrize(
    ("skipped", "allowed", "kinds"),
    [
        ("", "", "Namespace ClusterRole ConfigMap Service Endpoints"),
        ("rbac.authorization.k8s.io; v1/Service,Endpoints", "", "Namespace ConfigMap"),
        ("rbac.authorization.k8s.io/v2", "", "Namespace ClusterRole ConfigMap Service Endpoints"),
        ("", "v1/Pod;rbac.authorization.k8s.io/v1/ClusterRole", "ClusterRole Pod"),
    ],
)
def test_flags_choose_the_kinds(skipped, allowed, kinds):
    rules = PropagationRules.from_flags("", skipped, allowed)
    assert [kind for kind, resource in RESOURCES.items() if rules.allows_kind(resource)] == kinds.split()


@pytest.mark.parametrize(("skipped", "allowed", "message"), [("a", "b", "exclude"), ("a/v1/K/x", "", "names no API")])
def test_bad_flags_are_named(skipped, allowed, message):
    with pytest.raises(FleetError, match=message):
        PropagationRules.from_flags("", skipped, allowed)


@pytest.mark.parametrize(
    ("sizes", "lengths"),
    [
        ([], [0]),
        ([409_599, 409_599], [2]),
        ([409_599, 409_600], [1, 1]),
        ([10, 900_000, 10], [1, 1, 1]),
        ([99] * 3000, [2076, 924]),
    ],
)
def test_splitting(sizes, lengths):
    chunks = split(sizes)
    assert [len(chunk) for chunk in chunks] == lengths
    assert [position for chunk in chunks for position in chunk] == list(range(len(sizes)))


def test_an_edit_moves_no_object_to_another_chunk_unless_that_saves_a_chunk():
    sizes = [300_000] * 5
    assert split(sizes) == [range(2), range(2, 4), range(4, 5)]
    assert split([*sizes[:2], 10, 600_000, 600_000], [2, 4]) == split(sizes)
    assert split([10, *sizes[1:]], [2, 4]) == [range(3), range(3, 5)]


def test_the_empty_selection_hashes_as_in_kubefleet():
    assert resource_hash([]) == "83ff749c5d8eb5a0b62d714175bcbaef1409b371fc5a229a002db6fcc1f144e1"


def test_an_incomplete_or_edited_revision_is_unusable():
    content = [obj("ConfigMap", "a", "n")]
    hashed = {"kubernetes-fleet.io/resource-hash": resource_hash(snapshot(content).bodies())}
    assert Revision.assemble(snapshot(content, size=3), [snapshot([], part=1)]) is None
    assert Revision.assemble(snapshot([], generation=2, annotations=hashed), []) is None
    assert Revision.assemble(snapshot(content, generation=3, annotations=hashed), []).ids == [ObjectId.of(content[0])]

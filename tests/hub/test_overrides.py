import pytest

from fleet.api.meta import Key, ObjectId
from fleet.model.overrides.matching import belongs_to, override_keys, reachable, release_for, rule_matches
from fleet.model.overrides.patching import OverrideFailed, overridden
from fleet.model.views.binding import Release
from tests.harness.objects import envelope, rule
from tests.hub.builders import obj, override, revision

SHOP = obj("Namespace", "shop")
LABELS = {"env": "prod", "topology.kubernetes.io/region": "east", "empty": ""}


def subject():
    return obj("Secret", "a", "shop", data={"list": [1, 2, 3], "a/b": "hunter2"})


def patched(*patches):
    return overridden(subject(), [override("o", subject(), rule(*patches))], "c1", LABELS)["data"]


PATCHES = {
    "add replaces an existing key": (("add", "/data/list", 0), "list", 0),
    "a slash is escaped": (("replace", "/data/a~1b", "x"), "a/b", "x"),
    "a dash appends": (("add", "/data/list/-", 4), "list", [1, 2, 3, 4]),
    "a negative index replaces from the end": (("replace", "/data/list/-1", 9), "list", [1, 2, 9]),
    "a negative index removes from the end": (("remove", "/data/list/-3"), "list", [2, 3]),
    "adding at -1 appends": (("add", "/data/list/-1", 4), "list", [1, 2, 3, 4]),
    "a missing value is null": (("add", "/data/x"), "x", None),
    "variables are filled in keys and nested values": (
        ("add", "/data/x", {"${MEMBER-CLUSTER-NAME}": ["${MEMBER-CLUSTER-LABEL-KEY-topology.kubernetes.io/region}"]}),
        "x",
        {"c1": ["east"]},
    ),
    "other variables stay": (("add", "/data/x", "${HOME}${MEMBER-CLUSTER-LABEL-KEY-empty}"), "x", "${HOME}"),
}


@pytest.mark.parametrize(("patch", "key", "value"), PATCHES.values(), ids=PATCHES)
def test_patches(patch, key, value):
    assert patched(patch)[key] == value


FAILURES = {
    "replace needs its target": (("replace", "/data/x", 1), "cannot replace /data/x"),
    "remove needs its target": (("remove", "/data/x"), "cannot remove /data/x"),
    "add needs the parent": (("add", "/metadata/labels/x", "y"), "its parent does not exist"),
    "an index past the end": (("replace", "/data/list/3", 1), "cannot replace"),
    "an index before the start": (("replace", "/data/list/-4", 1), "cannot replace"),
    "a path into a string": (("add", "/data/a~1b/0", 1), "cannot add"),
    "a label that the cluster lacks": (("add", "/data/x", "${MEMBER-CLUSTER-LABEL-KEY-zone}"), "the label zone"),
    "an unclosed variable": (("add", "/data/x", "${MEMBER-CLUSTER-LABEL-KEY-env"), "closing brace"),
    "another namespace": (("replace", "/metadata/namespace", "other"), "identity"),
    "another kind": (("replace", "/kind", "ClusterRole"), "identity"),
    "the whole object": (("replace", "", {}), "identity"),
}


@pytest.mark.parametrize(("patch", "cause"), FAILURES.values(), ids=FAILURES)
def test_a_failure_names_override_object_cluster_and_cause_but_no_data(patch, cause):
    with pytest.raises(
        OverrideFailed, match=r"override shop/o \(snapshot o-0\) fails on Secret shop/a for c1"
    ) as failure:
        patched(patch)
    assert cause in str(failure.value)
    assert "hunter2" not in str(failure.value)


def test_each_matching_rule_sees_the_output_of_the_one_before():
    first = override("a", SHOP, rule(("add", "/data/x", [])), rule(("add", "/data/x/-", "dev"), labels={"env": "dev"}))
    second = override("b", subject(), rule(("add", "/data/x/-", "prod"), labels={"env": "prod"}))
    assert overridden(subject(), [first, second], "c1", LABELS)["data"]["x"] == ["prod"]


def test_nothing_brings_a_withheld_object_back():
    assert overridden(subject(), [override("o", subject(), rule(), rule(("add", "/data", {})))], "c1", {}) is None


def test_a_rule_without_a_cluster_selector_matches_no_cluster():
    assert not rule_matches({}, LABELS)
    assert rule_matches({"clusterSelector": {"clusterSelectorTerms": [{"labelSelector": {}}]}}, {})


OWNERS = {
    "no placement named": (subject(), None, Key("", "web"), True),
    "a cluster placement by name": (subject(), {"name": "web"}, Key("", "web"), True),
    "not its namespaced namesake": (subject(), {"name": "web"}, Key("shop", "web"), False),
    "a namespaced placement": (subject(), {"name": "web", "scope": "Namespaced"}, Key("shop", "web"), True),
    "through the namespace, though that is not selected": (SHOP, None, Key("shop", "web"), True),
    "not from another namespace": (obj("Secret", "a", "other"), None, Key("", "web"), False),
    "not at another version": (obj("Secret", "a", "shop", "v2"), None, Key("", "web"), False),
    "inside an envelope": (obj("ConfigMap", "inner", "shop"), None, Key("", "web"), True),
    "never the envelope itself": (envelope("e", "shop"), None, Key("", "web"), False),
}


@pytest.mark.parametrize(("target", "reference", "placement", "belongs"), OWNERS.values(), ids=OWNERS)
def test_which_overrides_belong_to_a_placement(target, reference, placement, belongs):
    made = revision([subject(), envelope("e", "shop", x=obj("ConfigMap", "inner", "shop"))])
    spec = override("o", target, placement=reference).spec
    assert belongs_to(spec, placement, reachable(made.placed), made.labels_of) == belongs
    assert ObjectId.of(subject()) in made.placed


def test_a_release_changes_with_the_labels_that_its_overrides_read_and_no_others():
    overrides = [
        override("z", subject(), rule(("add", "/x", "${MEMBER-CLUSTER-LABEL-KEY-zone}"))),
        override("b", SHOP, rule(labels={"env": "prod"})),
        override("a", SHOP, rule(labels={"env": "dev"})),
    ]
    release = release_for("s", overrides, {"env": "prod", "zone": "1"})
    assert release[:3] == ("s", ("b-0",), (Key("shop", "z-0"),))
    assert release_for("s", overrides, {"env": "prod", "zone": "1", "other": "x"}) == release
    assert not release.satisfies(release_for("s", overrides, {"env": "prod", "zone": "2"}))
    assert Release.from_wire(release.to_wire()) == release


def test_new_content_under_an_old_name_is_a_new_release():
    before, after = (release_for("s", [override("o", SHOP, rule(("add", "/x", n)))], {}) for n in (1, 2))
    assert not before.satisfies(after)
    assert before._replace(inputs=None).satisfies(after), "a binding taken over from KubeFleet is not rolled"


@pytest.mark.parametrize("edits", [0, 2, 10])
def test_overrides_apply_in_the_order_of_their_names_however_often_one_is_edited(edits):
    listed = tuple(sorted([f"web-{edits}", "web-1-0"]))
    release = Release("web-0-snapshot", listed, tuple(Key("app", name) for name in listed))
    assert [key.name for key in override_keys(release)] == [f"web-{edits}", "web-1-0"] * 2

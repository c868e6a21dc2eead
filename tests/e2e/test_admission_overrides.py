"""What an override of either family may hold, and how it may change."""

from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED
from tests.harness.admission import ACCEPTED, assert_verdict, cases, new, refusal
from tests.harness.builders import selector

CRO, RO = CLUSTER_SCOPED.override, NAMESPACED.override
SELECTORS_FIELD = {CRO: "clusterResourceSelectors", RO: "resourceSelectors"}
TARGET = selector("Widget", "absent")
PATCH = {"op": "add", "path": "/spec/size", "value": 1}


def override(kind, name, fields):
    rules = fields.get("rules", [{"overrideType": "Delete"}])
    spec = {SELECTORS_FIELD[kind]: fields.get("selectors", [TARGET]), "policy": {"overrideRules": rules}}
    return new(kind, name, spec=spec | ({"placement": fields["placement"]} if "placement" in fields else {}))


def patching(*patches):
    return {"rules": [{"jsonPatchOverrides": list(patches)}]}


def at(*paths):
    return patching(*(PATCH | {"path": path} for path in paths))


def on_clusters(*terms):
    return {"rules": [{"overrideType": "Delete", "clusterSelector": {"clusterSelectorTerms": list(terms)}}]}


TWICE = "resource selector Widget absent already exists, and must be unique"
METADATA = "cannot override metadata fields except annotations and labels"

CREATIONS = {
    "three objects": ({"selectors": [TARGET, TARGET | {"name": "b"}, TARGET | {"group": "a.b"}]}, ACCEPTED),
    "an object twice": ({"selectors": [TARGET | {"name": "b"}, TARGET, TARGET]}, TWICE),
    "an object twice, in two versions": ({"selectors": [TARGET, TARGET | {"version": "v2"}]}, TWICE),
    "by label": ({"selectors": [selector("Widget", labelSelector={})]}, ACCEPTED),
    "by an illegal label": (
        {"selectors": [selector("Widget", labelSelector={"matchLabels": {"a": "b c"}})]},
        "not a legal label value",
    ),
    "by name and label": ({"selectors": [TARGET | {"labelSelector": {}}]}, "mutually exclusive"),
    "a whole kind": ({"selectors": [selector("Widget")]}, ACCEPTED),
    "an empty name": ({"selectors": [TARGET | {"name": ""}]}, "resource name is required for resource selection"),
    "a merge patch": ({"rules": [{"mergePatch": {"metadata": {"labels": {"a": "b"}}}}]}, ACCEPTED),
    "a merge patch of the name": (
        {"rules": [{"mergePatch": {"metadata": {"name": "b"}}}]},
        "only labels and annotations",
    ),
    "Delete with images": (
        {"rules": [{"overrideType": "Delete", "images": [{"from": "a", "to": "b"}]}]},
        "cannot be set",
    ),
    "every cluster": (on_clusters(), ACCEPTED),
    "clusters by label": (on_clusters({"labelSelector": {}}, {"labelSelector": {"matchLabels": {"a": "b"}}}), ACCEPTED),
    "clusters by property": (
        on_clusters({"labelSelector": {}, "propertySelector": {"matchExpressions": []}}),
        "only labelSelector is supported",
    ),
    "clusters sorted": (
        on_clusters({"labelSelector": {}, "propertySorter": {"name": "a", "sortOrder": "Ascending"}}),
        "only labelSelector is supported",
    ),
    "an empty term": (on_clusters({}), "labelSelector is required"),
    "an illegal cluster label": (
        on_clusters({"labelSelector": {"matchLabels": {"a": "b c"}}}),
        'denied request: the labelSelector in cluster selector on "a" is invalid: "b c" is not a legal label value',
    ),
    "Delete with patches": (
        {"rules": [{"overrideType": "Delete", "jsonPatchOverrides": [PATCH]}]},
        "JSONPatchOverrides cannot be set when the override type is Delete",
    ),
    "JSONPatch without patches": ({"rules": [{}]}, "JSONPatchOverrides cannot be empty"),
    "remove": (patching({"op": "remove", "path": "/a"}, {"op": "remove", "path": "/b", "value": None}), ACCEPTED),
    "remove with a value": (patching(PATCH | {"op": "remove"}), "remove operation cannot have value"),
    "remove with an object": (patching(PATCH | {"op": "remove", "value": {}}), "remove operation cannot have value"),
    "labels and annotations": (at("/metadata/labels", "/metadata/annotations/a~1b"), ACCEPTED),
    "names like the guarded ones": (at("/kinds", "/statuses/0", "/metadatum", "/spec/status", "/data/a b"), ACCEPTED),
    "an empty path": (at(""), "path cannot be empty"),
    "a relative path": (at("spec/size"), "path must start with /"),
    "kind": (at("/kind"), "cannot override typeMeta fields"),
    "apiVersion": (at("/apiVersion"), "cannot override typeMeta fields"),
    "status": (at("/status/phase"), "cannot override status fields"),
    "all metadata": (at("/metadata"), "cannot override field metadata"),
    "the namespace": (at("/metadata/namespace"), METADATA),
    "a name like labels": (at("/metadata/labelsx"), METADATA),
    "the root": (at("/"), "path cannot contain empty string"),
    "a trailing slash": (at("/spec/"), "path cannot contain empty string"),
    "a blank segment": (at("/spec/ /size"), "path cannot contain empty string"),
}

FOR_NAMESPACED = {"placement": {"name": "web", "scope": "Namespaced"}}
CLUSTER_CREATIONS = {
    "twice, in two scopes": ({"selectors": [TARGET, TARGET | {"selectionScope": "NamespaceOnly"}]}, TWICE),
    "for a namespaced placement": (
        FOR_NAMESPACED,
        "clusterResourceOverride placement reference cannot be Namespaced scope",
    ),
}

FOR_WEB = {"placement": {"name": "web"}}
IMMUTABLE = "The placement field is immutable"
UPDATES = {
    "other rules": (FOR_WEB, {"policy": {"overrideRules": patching(PATCH)["rules"]}}, ACCEPTED),
    "placement added": ({}, FOR_WEB, IMMUTABLE),
    "placement changed": (FOR_WEB, {"placement": {"name": "db"}}, IMMUTABLE),
    "placement removed": (FOR_WEB, {"placement": None}, IMMUTABLE),
}


@cases(("fields", "verdict"), CREATIONS)
def test_creating(hub, name, fields, verdict):
    for kind in (CRO, RO):
        assert_verdict(verdict, hub.create, override(kind, name, fields))


@cases(("fields", "verdict"), CLUSTER_CREATIONS)
def test_creating_a_cluster_override(hub, name, fields, verdict):
    assert_verdict(verdict, hub.create, override(CRO, name, fields))


@cases(("fields", "change", "verdict"), UPDATES)
def test_updating(hub, name, fields, change, verdict):
    for family in (CLUSTER_SCOPED, NAMESPACED):
        stored = hub.create(override(family.override, name, fields))
        assert_verdict(verdict, hub.patch, stored, {"spec": change})
        spec = {"overrideSpec": stored["spec"], "overrideHash": "eA=="}
        snapshot = hub.create(new(family.override_snapshot, f"{name}-copy", spec=spec))
        assert_verdict(verdict, hub.patch, snapshot, {"spec": {"overrideSpec": change}})


def test_a_namespaced_override_may_name_a_namespaced_placement(hub, name):
    assert_verdict(ACCEPTED, hub.create, override(RO, name, FOR_NAMESPACED))


def test_one_message_lists_every_bad_path(hub, name):
    message = refusal(hub.create, override(RO, name, at("/kind", "/a", "/status")))
    assert [f"jsonPatchOverrides[{index}].path" in message for index in range(3)] == [True, False, True]


def test_an_override_with_full_lists_stays_within_the_cost_limits(hub, name):
    terms = [{"labelSelector": {"matchLabels": {f"example.com/key-{n}": "value" for n in range(3)}}}] * 10
    rules = [{"clusterSelector": {"clusterSelectorTerms": terms}, "jsonPatchOverrides": [PATCH] * 20}] * 20
    fields = {"rules": rules, "selectors": [TARGET | {"name": f"widget-{n}"} for n in range(20)]}
    assert_verdict(ACCEPTED, hub.create, override(CRO, name, fields))

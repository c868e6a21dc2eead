import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.member.objects.managed_fields import FIELD_MANAGER, as_one_applier, is_intact
from fleet.member.objects.merging import three_way_patch


def patch(last, wanted, live, api_version="apps/v1"):
    head = {"apiVersion": api_version, "kind": "Thing"}
    return three_way_patch(head | last, head | wanted, head | live)


def named(*names):
    return [{"name": each} for each in names]


def ports(*pairs):
    return {"spec": {"ports": [{"port": 53, **each} for each in pairs]}}


CASES = {
    "an unchanged object needs no patch": ({"a": 1}, {"a": 1}, {"a": 1, "b": 2}, {}),
    "a field that the manifest sets is overwritten": ({"a": 1}, {"a": 1}, {"a": 2}, {"a": 1}),
    "a dropped field is removed": ({"a": 1}, {}, {"a": 1, "b": 2}, {"a": None}),
    "with no record nothing is removed": ({}, {}, {"a": 1}, {}),
    "a dropped struct goes with its defaults": ({"probe": {"a": 1}}, {}, {"probe": {"a": 1, "b": 2}}, {"probe": None}),
    "dropped labels leave those of others": (
        {"labels": {"a": "1"}},
        {},
        {"labels": {"a": "1", "b": "2"}},
        {"labels": {"a": None}},
    ),
    "an injected element keeps its place": (
        {"initContainers": named("old", "b")},
        {"initContainers": named("b", "new")},
        {"initContainers": named("old", "mesh", "b", "last")},
        {"initContainers": named("mesh", "b", "new", "last")},
    ),
    "a list with no merge key is replaced": ({}, {"args": ["a"]}, {"args": ["b", "a"]}, {"args": ["a"]}),
    "a variable that is set twice stays so": (
        {},
        {"env": named("A", "A")},
        {"env": named("A")},
        {"env": named("A", "A")},
    ),
    "ports that differ only in protocol keep their own node ports": (
        ports({}, {"protocol": "UDP"}),
        ports({"protocol": "UDP"}),
        ports({"protocol": "TCP", "nodePort": 1}, {"protocol": "UDP", "nodePort": 2}),
        ports({"protocol": "UDP", "nodePort": 2}),
    ),
    "another strategy clears the defaults of the old one": (
        {},
        {"strategy": {"type": "Recreate"}},
        {"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}}},
        {"strategy": {"type": "Recreate", "rollingUpdate": None}},
    ),
    "null and an empty list match absence": ({}, {"creationTimestamp": None, "env": []}, {}, {}),
}


@pytest.mark.parametrize(("last", "wanted", "live", "expected"), CASES.values(), ids=CASES.keys())
def test_three_way_patch(last, wanted, live, expected):
    assert patch(last, wanted, live) == expected


def test_a_custom_resource_has_its_lists_replaced_but_keeps_the_finalizers_of_others():
    wanted = {"metadata": {"finalizers": ["ours"]}, "env": named("a")}
    live = {"metadata": {"finalizers": ["ours", "theirs"]}, "env": named("a", "b")}
    assert patch({}, wanted, live, "gateway.networking.k8s.io/v1") == {"env": named("a")}


def merged(target, changes):
    """RFC 7386."""
    if not isinstance(changes, dict):
        return changes
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in changes.items():
        result[key] = merged(result.get(key), value)
    return {key: value for key, value in result.items() if value is not None}


ELEMENTS = st.lists(
    st.fixed_dictionaries({"name": st.sampled_from("abc")}, optional={"value": st.integers(0, 1)}),
    min_size=1,
    max_size=3,
)
SHAPES = st.fixed_dictionaries({}, optional={"env": ELEMENTS, "args": ELEMENTS, "n": st.integers(0, 1)})
OBJECTS = st.fixed_dictionaries({}, optional={"spec": SHAPES, "n": st.integers(0, 1)})


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(OBJECTS, OBJECTS, OBJECTS)
def test_one_patch_is_enough_and_an_untouched_object_becomes_the_manifest(last, wanted, live):
    assert patch(wanted, wanted, merged(live, patch(last, wanted, live))) == {}
    assert merged(last, patch(last, wanted, last)) == wanted


def managed(spec, ours=None, theirs=None):
    managers = {FIELD_MANAGER: ours, "kubectl": theirs}
    entries = [
        {"manager": name, "operation": "Update", "fieldsV1": {"f:spec": fields}}
        for name, fields in managers.items()
        if fields
    ]
    return {"apiVersion": "v1", "metadata": {"managedFields": entries}, "spec": spec}


KEY = 'k:{"port":53,"protocol":"TCP"}'
INTACT = {
    "a value of ours that the server respelled": ({"cpu": "0.5"}, managed({"cpu": "500m"}, {"f:cpu": {}}), True),
    "a value that another has changed": ({"cpu": "0.5"}, managed({"cpu": "1"}, theirs={"f:cpu": {}}), False),
    "a false that was removed": ({"mount": False}, managed({"other": 1}), False),
    "a field that another has added": ({"a": 1}, managed({"a": 1, "b": 2}, {"f:a": {}}, {"f:b": {}}), True),
    "a key added to an atomic map": (
        {"selector": {"a": "1"}},
        managed({"selector": {"a": "1", "b": "2"}}, theirs={"f:selector": {}}),
        False,
    ),
    "a keyed element with defaults": (
        {"ports": [{"port": 53}]},
        managed({"ports": [{"port": 1}, {"port": 53, "protocol": "TCP"}]}, {"f:ports": {KEY: {"f:port": {}}}}),
        True,
    ),
    "a list that was emptied": ({"ports": [{"port": 53}]}, managed({"ports": []}, {"f:ports": {}}), False),
    "elements that changed places": (
        {"env": named("a", "b")},
        managed({"env": named("b", "a")}, {"f:env": {'k:{"name":"a"}': {}, 'k:{"name":"b"}': {}}}),
        False,
    ),
}


@pytest.mark.parametrize(("spec", "live", "expected"), INTACT.values(), ids=INTACT.keys())
def test_telling_without_a_request_that_an_object_is_intact(spec, live, expected):
    assert is_intact({"apiVersion": "v1", "spec": spec}, live, applied_before=True) == expected


def test_a_value_of_ours_from_another_manifest_is_not_intact():
    assert not is_intact({"apiVersion": "v1", "spec": {"n": 2}}, managed({"n": 1}, {"f:n": {}}), applied_before=False)


def test_the_agents_create_and_apply_become_one_manager():
    live = managed({}, {"f:a": {}}, {"f:c": {}})
    live["metadata"]["managedFields"].append(
        {"manager": FIELD_MANAGER, "operation": "Apply", "fieldsV1": {"f:spec": {"f:b": {}}}}
    )
    ours, theirs = entries = as_one_applier(live)
    assert (ours["operation"], ours["fieldsV1"], theirs["manager"]) == (
        "Apply",
        {"f:spec": {"f:a": {}, "f:b": {}}},
        "kubectl",
    )
    assert as_one_applier({"metadata": {"managedFields": entries}}) is None

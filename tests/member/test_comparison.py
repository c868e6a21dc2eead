import base64

import pytest

from fleet.member.objects.comparison import Difference, differences, render, spec_hash
from fleet.member.objects.redaction import REDACTED, scrubbed


def obj(kind="Thing", metadata=None, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": "x", **(metadata or {})}, **fields}


def compare(hub, member):
    return [tuple(each) for each in differences(hub, hub, member)]


def test_the_spec_hash_is_kubefleets():
    assert spec_hash(obj("Namespace", spec={})) == "08a19eb5a085293fdc5b9e252422e44002e5cfeea1ae3cb303ce1a6537d97c69"


def test_the_spec_hash_ignores_what_kubefleet_ignores_and_nothing_else():
    noisy = {"uid": "u", "namespace": "n", "finalizers": ["f"], "labels": {"app.kubernetes.io/version": "1"}}
    plain = obj(spec={"template": {"metadata": {}}})
    assert spec_hash(
        obj("Thing", noisy, status={}, spec={"template": {"metadata": {"creationTimestamp": None}}})
    ) == spec_hash(plain)
    assert spec_hash(plain | {"metadata": {"labels": {"app": "1"}}}) != spec_hash(plain)


CASES = {
    "keys come in order, escaped": ({"b~": 1, "a/x": 1}, {}, [("/spec/a~1x", "1", ""), ("/spec/b~0", "1", "")]),
    "a key on one side gives its whole value": ({}, {"a": {"b": [1]}}, [("/spec/a", "", "map[b:[1]]")]),
    "so does a change of type": ({"a": [1]}, {"a": {"b": 1}}, [("/spec/a", "[1]", "map[b:1]")]),
    "true is not 1": ({"a": True}, {"a": 1}, [("/spec/a", "true", "1")]),
    "null is not absence": ({"a": None}, {}, [("/spec/a", "<nil>", "")]),
    "surplus hub elements come first, each with its own value": (
        ["x", "b", "c"],
        ["a"],
        [("/spec/1", "b", ""), ("/spec/1", "c", ""), ("/spec/0", "x", "a")],
    ),
    "surplus member elements come last": (["x"], ["a", "b"], [("/spec/0", "x", "a"), ("/spec/-", "", "b")]),
    "millions keep their digits": (1_000_000, 2_000_000.0, [("/spec", "1000000", "2000000")]),
}


@pytest.mark.parametrize(("hub", "member", "expected"), CASES.values(), ids=CASES.keys())
def test_differences(hub, member, expected):
    assert compare(obj(spec=hub), obj(spec=member)) == expected


def test_at_most_100_differences_are_listed():
    assert len(compare(obj(spec=list(range(200))), obj(spec=[]))) == 100


def test_values_are_rendered_as_go_prints_them():
    assert render([{"port": 80, "name": "http"}, [], {}, 0.5, False]) == "[map[name:http port:80] [] map[] 0.5 false]"
    assert Difference("/a", "", "x").to_wire() == {"path": "/a", "valueInMember": "x"}


@pytest.mark.parametrize(
    ("key", "in_manifest", "reported"),
    [
        ("app.kubernetes.io/version", False, True),
        ("nginx.ingress.kubernetes.io/rewrite-target", True, True),
        ("nginx.ingress.kubernetes.io/rewrite-target", False, False),
        ("pv.kubernetes.io/bind-completed", True, False),
        ("kubernetes-fleet.io/last-applied-configuration", True, False),
    ],
)
def test_ordinary_keys_under_kubernetes_io_are_compared(key, in_manifest, reported):
    hub = obj(metadata={"annotations": {key: "hub"} if in_manifest else {}})
    assert bool(compare(hub, obj(metadata={"annotations": {key: "member"}}))) == reported


def test_a_secrets_differences_keep_their_paths_and_lose_their_values():
    member = obj("Secret", {"annotations": {"old": '{"data":{"k":"b2xk"}}', "note": "plain"}}, data={"k": "bmV3"})
    assert compare(obj("Secret"), member) == [
        ("/data", "", REDACTED),
        ("/metadata/annotations/note", "", "plain"),
        ("/metadata/annotations/old", "", REDACTED),
    ]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("webhook denied: hunter2 is too weak", "is too weak"),
        (f"bad value {base64.b64encode(b'hunter2').decode()} in key", "in key"),
        ('Invalid value: "map[data:map[k:hunter-old] kind:Secret]": cannot unmarshal', "cannot unmarshal"),
        (r'patch: Invalid value: "{\"data\":{\"k\":\"hunter-old\"}}": illegal base64 data', "illegal base64 data"),
        ("data: Forbidden: field is immutable when `immutable` is set", "field is immutable"),
    ],
)
def test_an_error_about_a_secret_keeps_its_cause_and_loses_the_data(message, cause):
    text = scrubbed(message, [obj("Secret", data={"k": base64.b64encode(b"hunter2").decode(), "short": "ZQ=="})])
    assert cause in text
    assert "hunter" not in text
    assert "aHVudGVy" not in text

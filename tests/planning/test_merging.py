from fleet.planning.merging import patch_for
from tests.harness.admission import cases
from tests.harness.builders import manifest

PORT, TCP = {"port": 80}, {"protocol": "TCP"}
# The manifest's spec, the live one, the one last applied, and the patch.
PATCHES = {
    "a default stays": ({"a": 1}, {"a": 1, "b": 2}, {"a": 1}, None),
    "a dropped field goes": ({"a": 1}, {"a": 1, "b": 2}, {"a": 1, "b": 2}, {"b": None}),
    "a quantity spelt otherwise": ({"requests": {"cpu": 0.5}}, {"requests": {"cpu": "500m"}}, {}, None),
    "a false that the server leaves out": ({"a": False}, {}, {"a": False}, None),
    "a new false": ({"a": False}, {}, {}, {"a": False}),
    "a new empty string in a map": ({"data": {"a": ""}}, {"data": {}}, {}, {"data": {"a": ""}}),
    "a default in a list": ({"rules": [PORT]}, {"rules": [PORT | TCP]}, {}, None),
    "a field dropped in a list": ({"rules": [PORT]}, {"rules": [PORT | {"endPort": 90}]}, {}, {"rules": [PORT]}),
}


@cases(("wanted", "live", "last", "patch"), PATCHES)
def test_what_an_apply_changes(wanted, live, last, patch):
    objects = [manifest("apps/v1", "Thing", "a", spec=spec) for spec in (wanted, live, last)]
    assert patch_for(*objects) == ({"spec": patch} if patch else {})

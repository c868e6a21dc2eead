import json

import pytest

from fleet.api.canonical import canonical_json, json_hash

CASES = {
    "sorts keys at every depth": ({"b": [{"d": 1, "c": None}], "a": True}, '{"a":true,"b":[{"c":null,"d":1}]}'),
    "escapes HTML, in keys too": ({"<": "a&b>"}, r'{"\u003c":"a\u0026b\u003e"}'),
    "escapes line separators": ("\u2028\u2029", r'"\u2028\u2029"'),
    "keeps other Unicode": ("é日", '"é日"'),
    "escapes control characters": ('\n"\x01', r'"\n\"\u0001"'),
}


@pytest.mark.parametrize(("value", "text"), CASES.values(), ids=CASES.keys())
def test_json_is_written_as_go_writes_it(value, text):
    assert canonical_json(value).decode() == text
    assert json.loads(text) == value


def test_struct_fields_keep_their_order():
    assert canonical_json({"b": 1, "a": 2}, sort_keys=False) == b'{"b":1,"a":2}'
    assert json_hash({"b": 1, "a": 2}) == json_hash({"a": 2, "b": 1}) != json_hash({"b": 1, "a": 2}, sort_keys=False)


def test_no_overrides_hash_as_they_do_in_kubefleet():
    assert json_hash(None) == "74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b"

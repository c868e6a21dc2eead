import pytest

from fleet.api.directives import member_fields
from fleet.member.objects.member_fields import left_fields, with_members_values
from fleet.member.objects.refusals import in_words, is_about_immutable_field
from fleet.runtime.errors import Invalid

CASES = {
    "a field": ("/a/b", {"a": {"b": 1, "c": 1}}, {"a": {"b": 2, "c": 2}}, {"a": {"b": 2, "c": 1}}),
    "one that the member removed": ("/a/b", {"a": {"b": 1}}, {"a": {}}, {"a": {}}),
    "one that only the member has": ("/a/b", {}, {"a": {"b": 2, "c": 2}}, {"a": {"b": 2}}),
    "a key with a slash": ("/a/x~1y", {"a": {"x/y": 1}}, {"a": {"x/y": 2}}, {"a": {"x/y": 2}}),
    "every element, in another order": (
        "/l/*/v",
        {"l": [{"name": "a"}, {"name": "b", "v": 0}, {"name": "new", "v": 0}]},
        {"l": [{"name": "b", "v": 2}, {"name": "a", "v": 1}]},
        {"l": [{"name": "a", "v": 1}, {"name": "b", "v": 2}, {"name": "new", "v": 0}]},
    ),
    "one element": (
        "/l/name=b/v",
        {"l": [{"name": "a", "v": 0}, {"name": "b", "v": 0}]},
        {"l": [{"name": "a", "v": 1}, {"name": "b", "v": 1}]},
        {"l": [{"name": "a", "v": 0}, {"name": "b", "v": 1}]},
    ),
    "an added element": (
        "/l/name=b",
        {"l": [{"name": "a"}]},
        {"l": [{"name": "b"}]},
        {"l": [{"name": "a"}, {"name": "b"}]},
    ),
    "an index that now is another element's": (
        "/l/0/v",
        {"l": [{"name": "new", "v": 0}, {"name": "a", "v": 0}]},
        {"l": [{"name": "a", "v": 1}]},
        {"l": [{"name": "new", "v": 0}, {"name": "a", "v": 0}]},
    ),
    "nothing": ("/x/y", {"a": 1}, {"a": 2}, {"a": 1}),
}


@pytest.mark.parametrize(("text", "manifest", "live", "wanted"), CASES.values(), ids=CASES)
def test_the_members_values_replace_the_manifests(text, manifest, live, wanted):
    pointers = member_fields({"metadata": {"annotations": {"fleetctl.dev/member-fields": text}}})
    assert with_members_values(manifest, live, pointers.values()) == wanted


@pytest.mark.parametrize(
    ("message", "words", "immutable"),
    [
        (
            'Invalid value: v1.LabelSelector{MatchLabels:map[string]string{"a":"b"}}: field is immutable',
            "field is immutable (f)",
            True,
        ),
        ('Invalid value: {"matchLabels":{"a":"b"}}: field is immutable', "field is immutable (f)", True),
        ('Invalid value: []string{"10.0.0.1"}: may not change once set', "may not change once set (f)", True),
        (
            "Forbidden: spec is immutable after creation\n  core.Spec{\n-a\n+b",
            "spec is immutable after creation (f)",
            True,
        ),
        ("Invalid value: -1: must be greater than or equal to 0", "must be greater than or equal to 0 (f = -1)", False),
        ("Forbidden: updates to parameters are forbidden.", "updates to parameters are forbidden. (f)", True),
        ("Forbidden: may not be changed in an update.", "may not be changed in an update. (f)", True),
        ("Required value", "Required value (f)", False),
    ],
)
def test_a_refusal_has_its_cause_first_and_no_dump(message, words, immutable):
    error = Invalid(422, "X is invalid", {"causes": [{"field": "f", "message": message}]})
    assert (in_words(error), is_about_immutable_field(error)) == (words, immutable)


def test_a_secrets_string_data_is_found_where_it_is_stored():
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"annotations": {"fleetctl.dev/member-fields": "/stringData/a"}},
    }
    assert left_fields(secret, autoscaled=False) == [("data", "a")]

import pytest

from fleet.api.selectors import InvalidSelector, LabelSelector, is_label_key, is_label_value


def expression(operator, *values, key="env"):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


CLUSTERS = {"prod": {"env": "prod", "gpu": ""}, "test": {"env": "test"}, "bare": {}}
SELECTORS = {
    "": ({}, {"prod", "test", "bare"}),
    "env=prod": ({"matchLabels": {"env": "prod"}}, {"prod"}),
    "gpu=": ({"matchLabels": {"gpu": ""}}, {"prod"}),
    "env in (prod,test)": (expression("In", "test", "prod"), {"prod", "test"}),
    "env!=prod": (expression("NotIn", "prod"), {"test", "bare"}),
    "env notin (prod,test)": (expression("NotIn", "prod", "test"), {"bare"}),
    "env": (expression("Exists"), {"prod", "test"}),
    "!env": (expression("DoesNotExist"), {"bare"}),
    "env=test,gpu": ({"matchLabels": {"env": "test"}} | expression("Exists", key="gpu"), set()),
}


@pytest.mark.parametrize("text", SELECTORS)
def test_what_a_selector_matches_and_how_it_reads(text):
    raw, matched = SELECTORS[text]
    selector = LabelSelector.from_wire(raw)
    assert {name for name, labels in CLUSTERS.items() if selector.matches(labels)} == matched
    assert str(selector) == text


def test_the_first_unmet_requirement_is_named():
    assert str(LabelSelector.from_wire(SELECTORS["env=test,gpu"][0]).first_unmet(CLUSTERS["test"])) == "gpu"


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ({"matchLabels": {"a b": "c"}}, "'a b' is not a legal label key"),
        (expression("In", "a b"), "'a b' is not a legal label value"),
        (expression("Gt", "1"), "'Gt' is not an operator"),
        (expression("In"), "needs values"),
        (expression("Exists", "a"), "takes no values"),
    ],
)
def test_a_bad_selector_names_its_fault(raw, cause):
    with pytest.raises(InvalidSelector, match=cause):
        LabelSelector.from_wire(raw)


TEXTS = {
    "plain": ("A_b.c-1", True, True),
    "empty": ("", False, True),
    "longest": ("a" * 63, True, True),
    "too long": ("a" * 64, False, False),
    "ends in a dash": ("a-", False, False),
    "ends in a line break": ("a\n", False, False),
    "prefixed": ("example.com/a", True, False),
    "longest prefix": ("a" * 253 + "/a", True, False),
    "too long a prefix": ("a" * 254 + "/a", False, False),
    "upper-case prefix": ("Example.com/a", False, False),
    "empty prefix": ("/a", False, False),
    "two prefixes": ("a/b/c", False, False),
}


@pytest.mark.parametrize(("text", "key", "value"), TEXTS.values(), ids=TEXTS.keys())
def test_label_syntax(text, key, value):
    assert (is_label_key(text), is_label_value(text)) == (key, value)

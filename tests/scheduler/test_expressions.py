import pytest

from fleet.scheduler.expressions import Expression
from tests.scheduler.builders import cluster

EAST = cluster("east-1", {"env": "prod"}, cpu="8", taints=[{"key": "gpu"}], properties={"version": "v1.34.0-rc.1"})


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ('cluster.name.startsWith("east") && cluster.labels.env == "prod"', True),
        ('cluster.taints.exists(each, each.key == "gpu")', True),
        ('semver(cluster.properties.version).isGreaterThan(semver("1.9"))', True),
        ('semver(cluster.properties.version).isLessThan(semver("1.34.0"))', True),
        ("semver(cluster.properties.version).minor() == 34", True),
        ('quantity(cluster.properties["resources.kubernetes-fleet.io/total-cpu"]).isLessThan(quantity("900m"))', False),
        ('cluster.labels[?"zone"].orValue("") == "a"', False),
        ('cluster.name == "a.all(b.all("', False),
    ],
)
def test_an_answer(text, answer):
    assert Expression.compile(text).answer(EAST) is answer


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("cluster.labels.zone == 'a'", "zone"),
        ("semver(cluster.name).major() > 1", "not a version"),
        ("cluster.name", "true"),
    ],
)
def test_no_answer_says_why(text, why):
    assert why in Expression.compile(text).answer(EAST)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("cluster.name ==", "does not compile"),
        ("cluster.labels.?a.optMap(a, cluster.labels.?a.optMap(b, a)).hasValue()", "too costly"),
        ("1 + 1", "true or false"),
        ("cluster.label.env == 'a'", "name, labels, properties, taints"),
        ("[1].all(a, [1].all(b, a == b))", "too costly"),
        ("cluster.name" + " + cluster.name" * 13 + " == ''", "too costly"),
    ],
)
def test_a_refusal_names_the_cause(text, why):
    with pytest.raises(ValueError, match=why):
        Expression.compile(text)

"""What a placement of either family may hold, and how it may change."""

import pytest

from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED
from tests.harness import pick_all, pick_fixed, pick_n
from tests.harness.admission import ACCEPTED, assert_verdict, cases, new, refusal
from tests.harness.builders import selector

CRP, RP = CLUSTER_SCOPED.placement, NAMESPACED.placement
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
SPREAD = [{"topologyKey": "region"}]
SORTER = {"name": "cost", "sortOrder": "Ascending"}
TOLERATION = {"key": "gpu", "value": "yes"}
SCOPING = selector("Namespace", "web", selectionScope="NamespaceWithResourceSelectors")


def placement(kind, name, spec):
    return new(kind, name, spec={"resourceSelectors": [selector("Namespace", "absent")]} | spec)


def selecting(*selectors):
    return {"resourceSelectors": list(selectors)}


def by_label(**label_selector):
    return selecting(selector("Namespace", labelSelector=label_selector))


def by_expression(operator, *values):
    return by_label(matchExpressions=[{"key": "tier", "operator": operator, "values": list(values)}])


def requiring(*terms):
    return {"policy": pick_all(affinity={"clusterAffinity": {REQUIRED: {"clusterSelectorTerms": list(terms)}}})}


def preferring(term, base=None):
    affinity = {"clusterAffinity": {PREFERRED: [{"weight": 1, "preference": term}]}}
    return {"policy": (base or pick_n(1)) | {"affinity": affinity}}


def properties(*requirements):
    """A term, from requirements such as "nodes Gt 3"."""
    parsed = [{"name": n, "operator": op, "values": values} for n, op, *values in map(str.split, requirements)]
    return {"propertySelector": {"matchExpressions": parsed}}


def needing(*requirements):
    return requiring(properties(*requirements))


def tolerating(*tolerations):
    return {"policy": pick_all(tolerations=list(tolerations))}


def strategy(**fields):
    return {"strategy": fields}


NOT_FIXED = "affinity, numberOfClusters, topologySpreadConstraints, and tolerations cannot be set when placementType is"
NOT_ALL = "clusterNames, numberOfClusters, and topologySpreadConstraints cannot be set when placementType is PickAll"
NOT_N = "clusterNames cannot be set and numberOfClusters must be set when placementType is PickN"
BAD_LABEL = {"labelSelector": {"matchLabels": {"-": "x"}}}

CREATIONS = {
    "no policy": ({}, ACCEPTED),
    "PickFixed": ({"policy": pick_fixed("a.b", "c" * 63)}, ACCEPTED),
    "PickFixed with affinity": ({"policy": pick_fixed("a") | {"affinity": {}}}, NOT_FIXED + " PickFixed"),
    "PickFixed with a count": ({"policy": pick_fixed("a") | {"numberOfClusters": 1}}, NOT_FIXED),
    "PickFixed with spread": ({"policy": pick_fixed("a") | {"topologySpreadConstraints": SPREAD}}, NOT_FIXED),
    "PickFixed with tolerations": ({"policy": pick_fixed("a") | {"tolerations": [TOLERATION]}}, NOT_FIXED),
    "PickFixed with a name twice": ({"policy": pick_fixed("a", "b", "a")}, "cluster names must be unique"),
    "PickFixed with an illegal name": ({"policy": pick_fixed("East")}, "clusterNames[0]"),
    "PickFixed with a long name": ({"policy": pick_fixed("c" * 64)}, "Too long"),
    "PickAll with empty lists": ({"policy": pick_all(clusterNames=[], topologySpreadConstraints=[])}, ACCEPTED),
    "PickAll with names": ({"policy": pick_all(clusterNames=["a"])}, NOT_ALL),
    "a count with no type": ({"policy": {"numberOfClusters": 1}}, NOT_ALL),
    "PickAll with spread": ({"policy": pick_all(topologySpreadConstraints=SPREAD)}, NOT_ALL),
    "PickAll with a preference": (preferring({}, pick_all()), f"{PREFERRED} cannot be set"),
    "PickN of zero": ({"policy": pick_n(0, topologySpreadConstraints=SPREAD)}, ACCEPTED),
    "PickN below zero": ({"policy": pick_n(-1)}, "greater than or equal to 0"),
    "PickN with no count": ({"policy": {"placementType": "PickN"}}, NOT_N),
    "PickN with names": ({"policy": pick_n(1, clusterNames=["a"])}, NOT_N),
    "unknown whenUnsatisfiable": (
        {"policy": pick_n(1, topologySpreadConstraints=[SPREAD[0] | {"whenUnsatisfiable": "Maybe"}])},
        "Unsupported value",
    ),
    "tolerations": (tolerating({"operator": "Exists"}, TOLERATION, {"key": "a.b/c", "value": ""}), ACCEPTED),
    "Exists with a value": (
        tolerating(TOLERATION | {"operator": "Exists"}),
        "value must be empty when operator is Exists",
    ),
    "Equal with no key": (tolerating({"value": "x"}), "operator must be Exists when key is empty"),
    "illegal toleration key": (tolerating({"key": "a/b/c"}), "must be a label key"),
    "illegal toleration value": (tolerating({"key": "a", "value": "b c"}), "must be a label value"),
    "a toleration twice": (tolerating(TOLERATION, TOLERATION), "tolerations must be unique"),
    "name and labels": (
        selecting(selector("Namespace", "web", labelSelector={})),
        "name and labelSelector are mutually exclusive in a resource selector",
    ),
    "an empty name and labels": (selecting(selector("Namespace", labelSelector={}) | {"name": ""}), ACCEPTED),
    "a scoping namespace": (selecting(SCOPING, selector("Secret"), selector("Namespace", group="a.b")), ACCEPTED),
    "two scoping namespaces": (
        selecting(SCOPING, SCOPING | {"name": "db"}),
        "only one namespace selector with NamespaceWithResourceSelectors mode is allowed",
    ),
    "a scoping namespace by label": (
        selecting(SCOPING | {"name": "", "labelSelector": {}}),
        "namespace selector with NamespaceWithResourceSelectors mode must select by name (not by label)",
    ),
    "a scoping and a plain namespace": (
        selecting(SCOPING, selector("Namespace", "db")),
        "when using NamespaceWithResourceSelectors mode, only one namespace selector is allowed "
        "(cannot mix with other namespace selectors)",
    ),
    "labels at their limits": (by_label(matchLabels={"a" * 253 + "/" + "B" * 63: "c" * 63, "d": ""}), ACCEPTED),
    "illegal label key": (by_label(matchLabels={"a b": "x"}), 'the labelSelector in resource selector on "a b" is'),
    "a line break in a label key": (by_label(matchLabels={"a\n": "x"}), r'on "a\n" is invalid:'),
    "long label prefix": (by_label(matchLabels={"a" * 254 + "/b": "x"}), "not a legal label key"),
    "long label value": (by_label(matchLabels={"a": "x" * 64}), "not a legal label value"),
    "more faults than a message holds": (by_label(matchLabels={f"{n}!": "" for n in range(80)}), "not a legal label"),
    "NotIn": (by_expression("NotIn", "a"), ACCEPTED),
    "DoesNotExist": (by_expression("DoesNotExist"), ACCEPTED),
    "unknown label operator": (by_expression("Gt", "1"), "the operator must be In, NotIn, Exists or DoesNotExist"),
    "In without values": (by_expression("In"), "In and NotIn need values"),
    "Exists with values": (by_expression("Exists", "a"), "Exists and DoesNotExist take none"),
    "illegal required label": (requiring({}, BAD_LABEL), "the labelSelector in cluster selector"),
    "illegal preferred label": (preferring(BAD_LABEL), "the labelSelector in preferred cluster selector"),
    "a preferred sorter": (preferring({"propertySorter": SORTER}), ACCEPTED),
    "a required sorter": (requiring({"propertySorter": SORTER}), "propertySorter is allowed only in a preferred"),
    "a preferred requirement": (preferring(properties("a Gt 1")), "propertySelector is allowed only in a required"),
    "illegal sorter name": (preferring({"propertySorter": SORTER | {"name": "a//b"}}), 'name "a//b" is invalid'),
    "unknown sort order": (preferring({"propertySorter": SORTER | {"sortOrder": "Up"}}), "Unsupported value"),
    "quantities": (needing("a Gt 500m", "b Le 1.5Gi", "c Ne -2e3", "d Eq .5", "e Ge 5."), ACCEPTED),
    "unknown property operator": (needing("a In 1"), "must be Gt, Ge, Lt, Le, Eq or Ne"),
    "no quantity": (needing("a Gt"), "needs exactly one value"),
    "two quantities": (needing("a Gt 1 2"), "Too many"),
    "not a quantity": (needing("a Gt 4GB", "a Lt 5"), "needs exactly one value, a quantity"),
    "a range of one value": (needing("a Ge 1", "a Le 1000m", "a Eq 1", "a Eq 1.0", "a Ne 2"), ACCEPTED),
    "bounds on two properties": (needing("a Gt 5", "b Lt 1"), ACCEPTED),
    "bounds in two terms": (requiring(properties("a Gt 5"), properties("a Lt 1")), ACCEPTED),
    "two different Eq": (needing("a Eq 1", "a Eq 2"), 'property "a" cannot be both Eq 2 and Eq 1'),
    "Eq and Ne": (needing("a Ne 1Ki", "a Eq 1024"), "cannot be both Eq 1024 and Ne 1Ki"),
    "crossed bounds": (needing("a Le 1", "a Ge 2"), "cannot be both Ge 2 and Le 1"),
    "an open lower bound": (needing("a Gt 1", "a Le 1"), "cannot be both Gt 1 and Le 1"),
    "an open upper bound": (needing("a Ge 1", "a Lt 1"), "cannot be both Ge 1 and Lt 1"),
    "Eq below the range": (needing("a Gt 1", "a Eq 1"), "cannot be both Gt 1 and Eq 1"),
    "Eq above the range": (needing("a Le 1", "a Eq 2"), "cannot be both Eq 2 and Le 1"),
    "property names": (
        needing(
            "example.com/sizes/Big_2/count Gt 1",
            "resources.kubernetes-fleet.io/total-cpu Gt 1",
            "resources.kubernetes-fleet.io/available-nvidia.com/gpu Gt 1",
        ),
        ACCEPTED,
    ),
    "illegal property name": (needing("a/ Gt 1"), 'property name "a/" is invalid'),
    "unknown capacity type": (needing("resources.kubernetes-fleet.io/free-cpu Gt 1"), "total-, allocatable- or"),
    "no resource name": (needing("resources.kubernetes-fleet.io/total- Gt 1"), "is invalid"),
    "External": (strategy(type="External"), ACCEPTED),
    "External with rollingUpdate": (strategy(type="External", rollingUpdate={}), "rollingUpdate cannot be set"),
    "rolling update limits": (strategy(rollingUpdate={"maxSurge": 0, "maxUnavailable": "100%"}), ACCEPTED),
    "negative maxSurge": (strategy(rollingUpdate={"maxSurge": -1}), "greater than or equal to 0"),
    "negative period": (strategy(rollingUpdate={"unavailablePeriodSeconds": -1}), "greater than or equal to 0"),
    "over 100%": (strategy(rollingUpdate={"maxUnavailable": "101%"}), "should match"),
    "forced apply": (strategy(applyStrategy={"type": "ServerSideApply", "serverSideApplyConfig": {}}), ACCEPTED),
    "force on a client-side apply": (
        strategy(applyStrategy={"serverSideApplyConfig": {"force": True}}),
        "serverSideApplyConfig can be set only when",
    ),
    "Mirror": (strategy(reportBackStrategy={"type": "Mirror", "destination": "WorkAPI"}), ACCEPTED),
    "Mirror to nowhere": (
        strategy(reportBackStrategy={"type": "Mirror"}),
        "when reportBackStrategy.type is 'Mirror', a destination must be specified",
    ),
}

TOLERATIONS_LOST = "tolerations have been updated/deleted, only additions to tolerations are allowed"
NOT_EXTERNAL = "cannot change rollout strategy type from 'External' to other types"

UPDATES = {
    "another count": ({"policy": pick_n(0)}, {"policy": pick_n(2)}, ACCEPTED),
    "policy removed": ({"policy": pick_all()}, {"policy": None}, "policy cannot be removed once set"),
    "another type": ({"policy": pick_all()}, {"policy": pick_n(1)}, "placement type is immutable"),
    "no policy to PickAll": ({}, {"policy": pick_all()}, ACCEPTED),
    "no policy to PickN": ({}, {"policy": pick_n(1)}, "placement type is immutable"),
    "to External": ({}, strategy(type="External"), ACCEPTED),
    "from External": (strategy(type="External"), strategy(type="RollingUpdate"), NOT_EXTERNAL),
    "External strategy removed": (strategy(type="External"), {"strategy": None}, NOT_EXTERNAL),
    "toleration added": (tolerating(TOLERATION), tolerating({"key": "a"}, TOLERATION), ACCEPTED),
    "empty value left out": (tolerating({"key": "a", "value": ""}), tolerating({"key": "a"}), ACCEPTED),
    "toleration changed": (tolerating(TOLERATION), tolerating(TOLERATION | {"value": "no"}), TOLERATIONS_LOST),
    "toleration removed": (tolerating({"operator": "Exists"}), {"policy": {"tolerations": None}}, TOLERATIONS_LOST),
    "selector broken": ({}, by_expression("In"), "the labelSelector in resource selector"),
}


@cases(("spec", "verdict"), CREATIONS)
def test_creating(hub, name, spec, verdict):
    for kind in (CRP, RP):
        assert_verdict(verdict, hub.create, placement(kind, name, spec))


@cases(("spec", "change", "verdict"), UPDATES)
def test_updating(hub, name, spec, change, verdict):
    for kind in (CRP, RP):
        assert_verdict(verdict, hub.patch, hub.create(placement(kind, name, spec)), {"spec": change})


@pytest.mark.parametrize(("kind", "short_name"), [(CRP, "CRP"), (RP, "RP")])
@pytest.mark.parametrize("version", ["v1beta1", "v1"])
def test_one_message_lists_every_selector_fault_in_any_version(hub, name, kind, short_name, version):
    faulty = placement(kind, name, by_expression("In") | needing("a Gt x")) | {"apiVersion": f"{kind.group}/{version}"}
    assert refusal(hub.create, faulty).endswith(
        f"deny create/update v1beta1 {short_name} has invalid fields "
        'the labelSelector in resource selector on "tier" is invalid: '
        "In and NotIn need values, and Exists and DoesNotExist take none; "
        'property "a" needs exactly one value, a quantity such as 4, 500m or 8Gi'
    )


@pytest.mark.long
def test_a_placement_with_full_lists_stays_within_the_cost_limits(hub, name):
    labels = {"matchLabels": {f"example.com/key-{n}": "value" for n in range(5)}}
    term = properties(*(f"example.com/nodes Gt {n}" for n in range(20))) | {"labelSelector": labels}
    spec = requiring(*[term] * 10) | selecting(*[selector("Namespace", labelSelector=labels)] * 100)
    spec["policy"]["tolerations"] = [{"key": f"example.com/key-{n}", "value": "value"} for n in range(100)]
    assert_verdict(ACCEPTED, hub.patch, hub.create(placement(CRP, name, spec)), {"spec": {"revisionHistoryLimit": 3}})


def test_status_reporting_scope_of_a_cluster_placement(hub, name):
    accessible = {"statusReportingScope": "NamespaceAccessible"}

    def reporting(*selectors):
        return placement(CRP, name, selecting(*selectors) | accessible)

    needs_one = (
        "when statusReportingScope is NamespaceAccessible, "
        "exactly one resourceSelector with kind 'Namespace' is required"
    )
    assert_verdict(ACCEPTED, hub.create, reporting(selector("Namespace", "a"), selector("Node")))
    assert_verdict(needs_one, hub.create, reporting(selector("Node")))
    assert_verdict(needs_one, hub.create, reporting(selector("Namespace", "a"), selector("Namespace", "b")))
    stored = hub.create(placement(CRP, name, {}))
    assert_verdict("statusReportingScope is immutable", hub.patch, stored, {"spec": accessible})


@pytest.mark.parametrize("family", [CLUSTER_SCOPED, NAMESPACED], ids=["cluster", "namespaced"])
def test_policy_snapshots_check_tolerations_but_need_no_count(hub, name, family):
    def snapshot(**policy):
        return new(family.policy_snapshot, name, spec={"policy": policy, "policyHash": "eA=="})

    assert_verdict(ACCEPTED, hub.create, snapshot(placementType="PickN"))
    assert_verdict("operator must be Exists when key is empty", hub.create, snapshot(tolerations=[{}]))
    assert_verdict("value must be empty", hub.create, snapshot(tolerations=[TOLERATION | {"operator": "Exists"}]))

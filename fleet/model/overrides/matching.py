"""Which overrides belong to a placement and to a cluster. Pure."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

import orjson

from fleet.api.canonical import fingerprint
from fleet.api.meta import Json, Key, ObjectId
from fleet.api.selectors import InvalidSelector, LabelSelector
from fleet.model.views.binding import OverrideInputs, Release
from fleet.model.views.override import LabelsOf, OverrideSnapshot, OverrideSpec, namespace_id

NAME_VARIABLE = "${MEMBER-CLUSTER-NAME}"
LABEL_VARIABLE = "${MEMBER-CLUSTER-LABEL-KEY-"
_LABEL_REFERENCE = re.compile(re.escape(LABEL_VARIABLE) + r'([^}"]*)\}')


def reachable(placed: Iterable[ObjectId]) -> frozenset[ObjectId]:
    """What an override's selector must equal to hit one of these objects."""
    objects = set(placed)
    objects |= {namespace_id(name) for name in {each.namespace for each in objects} if name}
    return frozenset(objects | {each._replace(name="") for each in objects})


def belongs_to(spec: OverrideSpec, placement: Key, targets: frozenset[ObjectId], labels_of: LabelsOf) -> bool:
    if spec.placement not in (None, placement) or spec.targets.isdisjoint(targets):
        return False
    return not spec.by_labels or any(spec.hits(each, labels_of) for each in targets if each.name)


def rule_matches(rule: Json, labels: Mapping[str, str]) -> bool:
    """Raises InvalidSelector."""
    selector = rule.get("clusterSelector")
    if selector is None:
        return False
    terms = selector.get("clusterSelectorTerms") or []
    return not terms or any(each.matches(labels) for each in _label_selectors(orjson.dumps(terms)))


def release_for(snapshot: str, overrides: Sequence[OverrideSnapshot], labels: Mapping[str, str]) -> Release:
    """What a cluster with these labels should run, given the overrides that belong to the placement."""
    attached = sorted((each for each in overrides if attaches(each.spec, labels)), key=lambda each: each.meta.key)
    if not attached:
        return Release(snapshot)
    if (read := labels_read_by(attached)) is None:
        read = set(labels)
    return Release(
        snapshot,
        tuple(each.meta.name for each in attached if not each.meta.namespace),
        tuple(each.meta.key for each in attached if each.meta.namespace),
        OverrideInputs(content_digest(attached), tuple(sorted((key, labels[key]) for key in read & labels.keys()))),
    )


def labels_read_by(overrides: Iterable[OverrideSnapshot]) -> set[str] | None:
    """The keys of cluster labels. None if one is itself made from a variable, so that it could be any."""
    read = set[str]().union(*(_labels_read(orjson.dumps(each.spec.rules)) for each in overrides))
    return None if any("${" in key for key in read) else read


def content_digest(overrides: Iterable[OverrideSnapshot]) -> str:
    return fingerprint("".join(sorted(each.spec.digest for each in overrides)).encode())


def attaches(spec: OverrideSpec, labels: Mapping[str, str]) -> bool:
    try:
        return any(rule_matches(rule, labels) for rule in spec.rules)
    except InvalidSelector:
        # Attached, so that rendering fails and says why. Skipping it would ship the object unpatched.
        return True


@lru_cache(maxsize=1024)
def _label_selectors(terms: bytes) -> list[LabelSelector]:
    selectors = [term.get("labelSelector") for term in orjson.loads(terms)]
    if None in selectors:
        raise InvalidSelector("a cluster selector term has no labelSelector")
    return [LabelSelector.from_wire(each) for each in selectors]


@lru_cache(maxsize=1024)
def _labels_read(rules: bytes) -> frozenset[str]:
    keys = set(_LABEL_REFERENCE.findall(rules.decode()))
    for rule in orjson.loads(rules):
        for term in (rule.get("clusterSelector") or {}).get("clusterSelectorTerms") or ():
            selector = term.get("labelSelector") or {}
            keys.update(selector.get("matchLabels") or (), (e["key"] for e in selector.get("matchExpressions") or ()))
    return frozenset(keys)


def override_keys(release: Release) -> list[Key]:
    """A release's override snapshots, in the order in which they apply: that of the overrides' names.

    A binding lists them by the snapshots' names, where `web-2` follows `web-1-0` although `web` precedes `web-1`.
    """
    keys = [*(Key("", name) for name in release.cluster_overrides), *release.resource_overrides]
    return sorted(keys, key=lambda key: (key.namespace, key.name.rpartition("-")[0]))


def stored_overrides(release: Release, find: Callable[[Key], OverrideSnapshot | None]) -> list[OverrideSnapshot]:
    """Those of a release's override snapshots that still exist, in the order in which they apply."""
    return list(filter(None, map(find, override_keys(release))))

"""Evaluates a placement's selectors. Pure."""

from dataclasses import dataclass, field

from fleet.api.catalog import Catalog
from fleet.api.kinds import NAMESPACE
from fleet.api.meta import Json, Key, ObjectId, Resource
from fleet.api.selectors import InvalidSelector, LabelSelector
from fleet.model.selection.inventory import Entry, Inventory
from fleet.model.selection.rules import PropagationRules, order

_WITH_RESOURCES, _WITH_SELECTORS = "NamespaceWithResources", "NamespaceWithResourceSelectors"

Interest = tuple[str, ...]


def interests_in(entry: Entry) -> list[Interest]:
    """A change of `entry` can alter only the selections that have one of these interests."""
    if entry.meta.namespace:
        return [(entry.meta.namespace,)]
    return [(entry.resource.group, entry.resource.kind, name) for name in (entry.meta.name, "")]


@dataclass(slots=True)
class Selection:
    entries: list[Entry] = field(default_factory=list)
    """In snapshot order."""
    invalid: str = ""
    """Why the selectors cannot be evaluated."""
    unmatched: list[str] = field(default_factory=list)
    """The selectors that found nothing, in words."""
    named_kinds: set[Resource] = field(default_factory=set)
    expands_namespaces: bool = False
    interests: set[Interest] = field(default_factory=set)


class _Invalid(Exception):
    pass


def select(
    placement: Key, selectors: list[Json], inventory: Inventory, catalog: Catalog, rules: PropagationRules
) -> Selection:
    selector = _Selector(placement, inventory, catalog, rules)
    try:
        selector.run(selectors)
    except (_Invalid, InvalidSelector) as error:
        selector.result.invalid = str(error)
    return selector.result


def is_namespace_selector(selector: Json) -> bool:
    return (selector["group"], selector["version"], selector["kind"]) == ("", "v1", "Namespace")


class _Selector:
    def __init__(self, placement: Key, inventory: Inventory, catalog: Catalog, rules: PropagationRules) -> None:
        self._placement, self._inventory, self._catalog, self._rules = placement, inventory, catalog, rules
        self.result = Selection()

    def run(self, selectors: list[Json]) -> None:
        namespace = self._working_namespace(selectors)
        found: dict[tuple[str, str, Key], Entry] = {}
        for selector in selectors:
            entries = [entry for entry in self._evaluate(selector, namespace) if self._travels(entry)]
            if not entries:
                self.result.unmatched.append(_describe(selector))
            for entry in entries:
                # Two versions of one object are one object on the member.
                identity = (entry.resource.group, entry.resource.kind, entry.meta.key)
                if identity in found:
                    raise _Invalid(f"{entry.id} is reached by two selectors; remove one of them")
                found[identity] = entry
        self.result.entries = sorted(found.values(), key=lambda entry: order(entry.id))

    def _working_namespace(self, selectors: list[Json]) -> str:
        """Where selectors of namespaced kinds look. Empty if the placement may have none."""
        if own := self._placement.namespace:
            if self._rules.reserves(own):
                raise _Invalid(f"nothing can be placed from the reserved namespace {own}")
            return own
        for selector in selectors:
            if is_namespace_selector(selector) and selector.get("selectionScope") == _WITH_SELECTORS:
                name: str = selector.get("name", "")
                self.result.interests.add((NAMESPACE.group, NAMESPACE.kind, name))
                entry = self._inventory.get(NAMESPACE, Key("", name))
                if entry is None or entry.meta.terminating or self._rules.bars(name):
                    why = "reserved" if self._rules.bars(name) else "missing or being deleted"
                    raise _Invalid(
                        f"{_WITH_SELECTORS} mode requires exactly one namespace, but no namespaces were selected: "
                        f"{name} is {why}"
                    )
                return name
        return ""

    def _evaluate(self, selector: Json, namespace: str) -> list[Entry]:
        resource = self._resource_of(selector, namespace)
        if not self._rules.allows_kind(resource) or resource not in self._catalog.watchable:
            return []
        self.result.named_kinds.add(resource)
        matches = self._matches(resource, selector, namespace if resource.namespaced else "")
        if resource != NAMESPACE:
            return matches
        for name in filter(None, [selector.get("name"), *(entry.meta.name for entry in matches)]):
            if self._rules.bars(name):
                raise _Invalid(f"the namespace {name} is reserved and cannot be placed; narrow the selector")
        if selector.get("selectionScope", _WITH_RESOURCES) != _WITH_RESOURCES:
            return matches
        self.result.expands_namespaces = True
        return [each for entry in matches if not entry.meta.terminating for each in (entry, *self._inside(entry))]

    def _resource_of(self, selector: Json, namespace: str) -> Resource:
        group, version, kind = selector["group"], selector["version"], selector["kind"]
        resource = self._catalog.find(group, version, kind)
        if resource is None:
            other = self._catalog.preferred.get((group, kind))
            fix = f"it has version {other.version}" if other else "correct the selector or install its CRD"
            raise _Invalid(f"the hub does not serve the kind {kind} in {f'{group}/{version}'.lstrip('/')}; {fix}")
        if resource.namespaced and not namespace:
            raise _Invalid(f"{kind} is namespaced; select its Namespace, or use a ResourcePlacement")
        if not resource.namespaced and self._placement.namespace:
            raise _Invalid(f"{kind} is cluster-scoped, so only a ClusterResourcePlacement can select it")
        return resource

    def _matches(self, resource: Resource, selector: Json, namespace: str) -> list[Entry]:
        name = selector.get("name", "")
        self.result.interests.add((namespace,) if namespace else (resource.group, resource.kind, name))
        if name:
            entry = self._inventory.get(resource, Key(namespace, name))
            return [entry] if entry else []
        labels = LabelSelector.from_wire(selector.get("labelSelector") or {})
        return [entry for entry in self._inventory.of_kind(resource, namespace) if labels.matches(entry.meta.labels)]

    def _inside(self, namespace: Entry) -> list[Entry]:
        self.result.interests.add((namespace.meta.name,))
        return [
            entry
            for entry in self._inventory.in_namespace(namespace.meta.name)
            if self._catalog.preferred.get((entry.resource.group, entry.resource.kind)) == entry.resource
            and self._rules.allows_kind(entry.resource)
        ]

    def _travels(self, entry: Entry) -> bool:
        if (entry.resource.group, entry.resource.kind) == ("", "Endpoints"):
            services = self._catalog.find("", "v1", "Service")
            if services is not None and self._inventory.get(services, entry.meta.key):
                return False
        return bool(entry.digest)


def _describe(selector: Json) -> str:
    if name := selector.get("name"):
        return str(ObjectId("", "", selector["kind"], "", name))
    labels = LabelSelector.from_wire(selector.get("labelSelector") or {})
    return f"{selector['kind']} with labels {labels}" if labels.requirements else f"any {selector['kind']}"

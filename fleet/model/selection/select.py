"""Evaluates a placement's selectors. Pure."""

from dataclasses import dataclass, field

from fleet.api import names
from fleet.api.catalog import Catalog
from fleet.api.envelopes import is_bundle
from fleet.api.kinds import BUNDLE, NAMESPACE
from fleet.api.meta import Json, Key, ObjectId, Resource
from fleet.api.selectors import InvalidSelector, LabelSelector
from fleet.model.selection.bundles import assemble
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
    left_out: dict[ObjectId, str] = field(default_factory=dict)
    """What the selectors reach and is not placed, with the reason."""
    incomplete: str = ""
    """Why no revision may be made of it yet."""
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
        self._found: dict[tuple[str, str, Key], Entry] = {}
        self._expanded: set[str] = set()

    def run(self, selectors: list[Json]) -> None:
        namespace, left_out = self._working_namespace(selectors), self.result.left_out
        matched = [(selector, self._evaluate(selector, namespace)) for selector in selectors]
        everything = {entry.id._replace(version="") for _, entries in matched for entry in entries}
        assembly = assemble(entry for _, entries in matched for entry in entries if is_bundle(entry.id))
        self.result.incomplete = assembly.incomplete
        left_out |= {each.id: "it is a part of an earlier version of its Bundle" for each in assembly.surplus}
        for selector, entries in matched:
            for entry in entries:
                if why := entry.left_out or self._made_for_placed_owner(entry, selectors, everything):
                    left_out[entry.id] = why
            entries[:] = [entry for entry in entries if entry.id not in left_out] if left_out else entries
            if not entries:
                self.result.unmatched.append(_describe(selector))
            for entry in entries:
                if _identity(entry) in self._found:
                    raise _Invalid(f"{entry.id} is reached by two selectors; remove one of them")
                self._found[_identity(entry)] = entry
        for entry in (each for selector, entries in matched if selector.get("withReferences") for each in entries):
            self._add_references(entry, selectors, everything)
        self.result.entries = sorted(self._found.values(), key=lambda entry: order(entry.id))

    def _made_for_placed_owner(self, entry: Entry, selectors: list[Json], matched: set[ObjectId]) -> str:
        """An owner that would be placed counts also when it is gone, for what it made outlives it by a moment."""
        if (owner := entry.controller) is None:
            return ""
        why = f"the hub made it for {owner}, which makes its own on each member"
        if (resource := self._catalog.preferred.get((owner.group, owner.kind))) is None:
            return "" if owner.group in self._catalog.failed_groups else f"the kind of its owner, {owner}, is gone"
        owner = owner._replace(namespace=entry.meta.namespace if resource.namespaced else "")
        if owner in matched or (owner.namespace in self._expanded and self._rules.allows_kind(resource)):
            return why
        for selector in selectors:
            named = self._catalog.find(selector["group"], selector["version"], selector["kind"])
            is_of_kind = named in self.result.named_kinds and (selector["group"], selector["kind"]) == (
                owner.group,
                owner.kind,
            )
            if named and is_of_kind and selector.get("name") in (None, "", owner.name):
                return "" if self._inventory.get(named, Key(owner.namespace, owner.name)) else why
        return ""

    def _add_references(self, user: Entry, selectors: list[Json], matched: set[ObjectId]) -> None:
        for kind, name in user.references:
            if (resource := self._catalog.find("", "v1", kind)) is None or not self._rules.allows_kind(resource):
                continue
            self.result.named_kinds.add(resource)
            entry = self._inventory.get(resource, Key(user.meta.namespace, name))
            why = f"{user.id} names it, and the hub does not have it"
            if entry is None or (why := entry.left_out or self._made_for_placed_owner(entry, selectors, matched)):
                self.result.left_out[ObjectId("", "v1", kind, user.meta.namespace, name)] = why
            elif _identity(entry) not in self._found and entry.id not in self.result.left_out:
                self._found[_identity(entry)] = entry
                self._add_references(entry, selectors, matched)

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
        if name and resource == BUNDLE:
            self.result.interests.add((resource.group, resource.kind, ""))
            bundles = self._inventory.of_kind(resource, "")
            return [each for each in bundles if name in (each.meta.name, each.meta.labels.get(names.BUNDLE))]
        self.result.interests.add((namespace,) if namespace else (resource.group, resource.kind, name))
        if name:
            entry = self._inventory.get(resource, Key(namespace, name))
            return [entry] if entry else []
        labels = LabelSelector.from_wire(selector.get("labelSelector") or {})
        return [entry for entry in self._inventory.of_kind(resource, namespace) if labels.matches(entry.meta.labels)]

    def _inside(self, namespace: Entry) -> list[Entry]:
        self.result.interests.add((namespace.meta.name,))
        self._expanded.add(namespace.meta.name)
        return [
            entry
            for entry in self._inventory.in_namespace(namespace.meta.name)
            if self._catalog.preferred.get((entry.resource.group, entry.resource.kind)) == entry.resource
            and self._rules.allows_kind(entry.resource)
        ]


def _identity(entry: Entry) -> tuple[str, str, Key]:
    """Two versions of one object are one object on the member."""
    return entry.resource.group, entry.resource.kind, entry.meta.key


def _describe(selector: Json) -> str:
    if name := selector.get("name"):
        return str(ObjectId("", "", selector["kind"], "", name))
    labels = LabelSelector.from_wire(selector.get("labelSelector") or {})
    return f"{selector['kind']} with labels {labels}" if labels.requirements else f"any {selector['kind']}"

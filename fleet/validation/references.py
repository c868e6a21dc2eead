"""Faults that take a look at other objects. The API server admits them, and the hub reports them afterwards."""

from collections.abc import Iterator

from fleet.api import kinds
from fleet.api.envelopes import entries_of, fault_in, is_envelope
from fleet.api.meta import Json, Key, ObjectId
from fleet.manifests.documents import Document, Fault, did_you_mean
from fleet.model.dependencies import cycle_from, cycle_in_words
from fleet.model.overrides.merge_patch import BadPatch, merged
from fleet.model.selection.rules import PropagationRules
from fleet.model.selection.select import is_namespace_selector
from fleet.model.views.override import OverrideSpec
from fleet.model.views.placement import dependencies_in, placement_type
from fleet.validation.contents import bundled_in, hub_warnings
from fleet.validation.known_kinds import BUILT_IN, KnownKinds, known_kinds, misspelt_kind
from fleet.validation.objects import fleet_kind

_RULES = PropagationRules()


def reference_faults(documents: list[Document], namespace: str) -> Iterator[Fault]:
    """Each document is sound by itself. `namespace` is that of namespaced objects which name none."""
    known = known_kinds(documents)
    policies = {
        each.id.name: placement_type(each.obj["spec"].get("policy"))
        for each in documents
        if (kind := fleet_kind(each)) and kind.resource == kinds.CLUSTER_SCOPED.placement
    }
    yield from repeats(documents, known, namespace)
    overrides, placements = [], {}
    for document in documents:
        if (kind := fleet_kind(document)) is None:
            yield from misspelt_kind(document, known)
            yield from _workload_warnings(document, namespace)
            yield from hub_warnings(document)
            continue
        own = (document.id.namespace or namespace) if kind.resource.namespaced else ""
        if any(kind.resource == family.placement for family in kinds.FAMILIES):
            yield from _selector_faults(document, own, known)
            placements[Key(own, document.id.name)] = document
        elif any(kind.resource == family.override for family in kinds.FAMILIES):
            overrides.append((document, OverrideSpec.of(document.obj["spec"], own)))
            yield from _merge_patch_faults(document)
        elif is_envelope(document.id):
            bundled = bundled_in(document)
            yield from repeats(bundled, known, namespace)
            yield from (fault for each in bundled for fault in misspelt_kind(each, known))
            for place, entry in entries_of(document.obj).items():
                if fault := fault_in(entry, document.id._replace(namespace=own)):
                    yield document.fault(place, f"this entry {fault}")
        elif kind.resource == kinds.EVICTION and policies.get(document.obj["spec"]["placementName"]) == "PickFixed":
            yield document.fault(("spec", "placementName"), "a PickFixed placement cannot be evicted; edit its names")
        elif kind.resource == kinds.DISRUPTION_BUDGET and policies.get(document.id.name) == "PickAll":
            yield from _budget_faults(document)
    yield from _overlaps(overrides)
    yield from _cycles(placements)


def repeats(documents: list[Document], known: KnownKinds, namespace: str) -> Iterator[Fault]:
    first: dict[tuple[str, str, Key], Document] = {}
    for document in (each for each in documents if each.id.name):
        group, _, kind, own, name = document.id
        namespaced = known.get((group, kind), (True,))[0]
        earlier = first.setdefault((group, kind, Key((own or namespace) if namespaced else "", name)), document)
        if earlier is not document and earlier.obj != document.obj:
            yield document.fault((), f"it is also defined, differently, at {earlier.file}:{earlier.lines.line}")


def _workload_warnings(document: Document, namespace: str) -> Iterator[Fault]:
    is_workload = (document.id.group, document.id.kind) in (("", "Pod"), ("apps", "ReplicaSet"))
    if is_workload and not _RULES.reserves(document.id.namespace or namespace):
        message = "a hub refuses this kind by default; use a Deployment, or wrap it in a ResourceEnvelope"
        yield document.fault(("kind",), message, warning=True)


def _selector_faults(document: Document, own: str, known: KnownKinds) -> Iterator[Fault]:
    selectors = document.obj["spec"]["resourceSelectors"]
    scoped = any(each.get("selectionScope") == "NamespaceWithResourceSelectors" for each in selectors)
    if own and _RULES.reserves(own):
        yield document.fault(("metadata", "namespace"), f"nothing can be placed from the reserved namespace {own}")
    for index, selector in enumerate(selectors):
        if problem := _selector_problem(selector, own, scoped, known):
            yield document.fault(("spec", "resourceSelectors", index, problem[0]), problem[1])


def _selector_problem(selector: Json, own: str, scoped: bool, known: KnownKinds) -> tuple[str, str] | None:
    group, version, kind = selector["group"], selector["version"], selector["kind"]
    if (group, kind) not in known:
        if group not in BUILT_IN and group not in ("core", "v1") and "/" not in group:
            return None
        if homes := [each for each, its_kind in known if its_kind == kind]:
            return "group", f'{kind} is not in this group; did you mean "{homes[0]}"?'
        return "kind", f"this group has no such kind{did_you_mean(kind, [each for _, each in known])}"
    namespaced, versions = known[group, kind]
    if version not in versions:
        return "version", f"{kind} has no such version; it has {', '.join(versions) or 'none'}"
    if namespaced and not own and not scoped:
        return "kind", f"{kind} is namespaced; select its Namespace, or use a ResourcePlacement"
    if own and not namespaced:
        return "kind", f"{kind} is cluster-scoped, so only a ClusterResourcePlacement can select it"
    if is_namespace_selector(selector) and _RULES.bars(selector.get("name") or ""):
        return "name", f"the namespace {selector['name']} is reserved and cannot be placed"
    return None


def _budget_faults(document: Document) -> Iterator[Fault]:
    spec, advice = document.obj["spec"], "its placement is PickAll, which takes only minAvailable, as a number"
    if spec.get("maxUnavailable") is not None:
        yield document.fault(("spec", "maxUnavailable"), advice)
    if isinstance(spec.get("minAvailable"), str):
        yield document.fault(("spec", "minAvailable"), advice)


def _merge_patch_faults(document: Document) -> Iterator[Fault]:
    for index, rule in enumerate(document.obj["spec"]["policy"]["overrideRules"]):
        try:
            merged({}, rule.get("mergePatch"))
        except BadPatch as error:
            yield document.fault(("spec", "policy", "overrideRules", index, "mergePatch"), str(error))


def _cycles(placements: dict[Key, Document]) -> Iterator[Fault]:
    edges = {key: dependencies_in(each.obj["spec"], key.namespace) for key, each in placements.items()}
    for key, document in placements.items():
        if cycle := cycle_from(key, lambda each: edges.get(each, ())):
            yield document.fault(("spec", "dependsOn"), cycle_in_words(cycle))


def _overlaps(overrides: list[tuple[Document, OverrideSpec]]) -> Iterator[Fault]:
    earlier: dict[ObjectId, list[tuple[Document, OverrideSpec]]] = {}
    for document, spec in overrides:
        for target in sorted(each for each in spec.targets if each.name):
            for other, other_spec in earlier.setdefault(target, []):
                if other.id != document.id and spec.may_share_a_placement(other_spec):
                    message = f"{target} is also selected by {other.id.name}; they apply in the order of their names"
                    yield document.fault(("spec",), message, warning=True)
                    break
            earlier[target].append((document, spec))

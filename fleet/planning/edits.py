"""Turns manifests into edits of the hub's objects. Pure."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from fleet.api import kinds
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key, ObjectId, Resource
from fleet.api.wording import listed
from fleet.manifests.documents import Document, Fault, did_you_mean
from fleet.manifests.reader import refuse
from fleet.model.selection.inventory import Entry
from fleet.planning.digests import digested
from fleet.planning.hub_copy import MALFORMED, HubCopy, copied
from fleet.planning.inputs import DISRUPTION, INPUTS, is_among
from fleet.planning.merging import authored, patch_for, patched, with_common_defaults
from fleet.planning.trimming import trimmed
from fleet.validation.known_kinds import definition_in
from fleet.validation.objects import fleet_kind, object_faults, with_defaults

_WHOLE_FLEET = "the right to list memberclusters"


@dataclass(slots=True)
class Edit:
    id: ObjectId
    before: Json | None
    after: Json | None
    patch: Json = field(default_factory=dict)
    """For an object that exists."""
    document: Document | None = None


@dataclass(slots=True)
class Edits:
    changes: dict[ObjectId, Edit] = field(default_factory=dict)
    named: set[ObjectId] = field(default_factory=set)
    """All that the manifests hold, changed or not."""
    lost_clusters: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @property
    def deleted_namespaces(self) -> set[str]:
        return {x.name for x, edit in self.changes.items() if edit.after is None and is_among(x, [kinds.NAMESPACE])}

    def applied_to(self, hub_copy: HubCopy) -> dict[ObjectId, Json]:
        objects = hub_copy.objects | {id_: edit.after for id_, edit in self.changes.items()}
        return {id_: obj for id_, obj in objects.items() if obj is not None}


def edits_for(
    hub_copy: HubCopy,
    documents: list[Document],
    namespace: str,
    *,
    previous: Iterable[Document] = (),
    without_clusters: Collection[str] = (),
) -> Edits:
    """Each document is valid by itself. The kinds that they define are added to the catalog of `hub_copy`.

    What is in `previous` and not in `documents` is deleted. Raises FleetError for what the hub would refuse.
    """
    if without_clusters and hub_copy.only_namespace:
        raise FleetError(f"--without-cluster needs {_WHOLE_FLEET}; leave it out.")
    edits, faults, ignored, unknown = Edits(), list[Fault](), [], []
    for group, kind, namespaced, versions in filter(None, (definition_in(each.obj) for each in documents)):
        for version in versions:
            hub_copy.catalog.add(Resource(group, version, kind, "", namespaced))
    identified = [(document, _identify(document, hub_copy, namespace)) for document in documents]
    edits.named = {id_ for _, id_ in identified if id_}
    for document, id_ in identified:
        if id_ is None:
            faults.append(_unknown_kind(document, hub_copy))
        elif _is_out_of_sight(id_, hub_copy):
            scope = f"it is outside the namespace {hub_copy.only_namespace}"
            faults.append(document.fault((), f"{scope}, so planning it needs {_WHOLE_FLEET}"))
        elif is_among(id_, DISRUPTION) and not _was_listed(id_, hub_copy):
            unknown.append(str(id_))
        elif is_among(id_, [kinds.HEALTH_RULE]):
            edits.notes.append(f"{id_} takes effect on every member at once; try it with `fleetctl health`.")
        elif not _matters(id_, hub_copy):
            ignored.append(str(id_))
        else:
            faults += _add_edit(edits, hub_copy, document, id_)
    refuse(faults)
    if ignored:
        edits.notes.append(f"Left out, being neither placed nor read by the scheduler: {listed(ignored)}.")
    if unknown:
        why = "their kind could not be listed" if hub_copy.has_disruption_kinds else "the export is too old for them"
        edits.notes.append(f"Left out, as {why}: {listed(unknown)}.")
    gone = {_any_version(id_) for each in previous if (id_ := _identify(each, hub_copy, namespace))}
    _delete(edits, hub_copy, gone - set(map(_any_version, edits.named)))
    _lose_clusters(edits, hub_copy, without_clusters)
    return edits


def _any_version(id_: ObjectId) -> ObjectId:
    return id_._replace(version="")


def _identify(document: Document, hub_copy: HubCopy, namespace: str) -> ObjectId | None:
    id_ = document.id
    if (resource := hub_copy.catalog.find(*id_[:3])) is None:
        return None
    if is_among(id_, INPUTS) and (kind := fleet_kind(document)):
        id_ = id_._replace(version=kind.resource.version)
    return id_._replace(namespace=(id_.namespace or namespace) if resource.namespaced else "")


def _unknown_kind(document: Document, hub_copy: HubCopy) -> Fault:
    if other := hub_copy.catalog.preferred.get((document.id.group, document.id.kind)):
        return document.fault(("apiVersion",), f"the hub does not serve this version; it has {other.api_version}")
    known = [kind for group, kind in hub_copy.catalog.preferred if group == document.id.group]
    hint = did_you_mean(document.id.kind, known, "install its CRD, or include it")
    return document.fault(("kind",), f"the hub does not serve this kind in {document.obj['apiVersion']}{hint}")


def _is_out_of_sight(id_: ObjectId, hub_copy: HubCopy) -> bool:
    """It would seem to be new, and its effects would be made up."""
    home = id_.name if (id_.group, id_.kind) == ("", kinds.NAMESPACE.kind) else id_.namespace
    return hub_copy.only_namespace not in ("", home)


def _was_listed(id_: ObjectId, hub_copy: HubCopy) -> bool:
    """Otherwise an object that the hub already has would seem to be new."""
    return hub_copy.has_disruption_kinds and str(hub_copy.catalog.served[id_[:3]]) not in hub_copy.unreadable


def _matters(id_: ObjectId, hub_copy: HubCopy) -> bool:
    resource = hub_copy.catalog.served[id_[:3]]
    travels = hub_copy.rules.allows_kind(resource) and not hub_copy.rules.reserves(id_.namespace)
    return bool(id_.name) and (is_among(id_, INPUTS) or (travels and str(resource) not in hub_copy.unreadable))


def _add_edit(edits: Edits, hub_copy: HubCopy, document: Document, id_: ObjectId) -> Iterator[Fault]:
    home = ObjectId("", "v1", kinds.NAMESPACE.kind, "", id_.namespace)
    if (
        id_.namespace
        and home not in hub_copy.objects
        and home not in edits.named
        and "namespaces" not in hub_copy.unreadable
    ):
        known = [each.name for each in (*hub_copy.objects, *edits.named) if each.kind == home.kind]
        absent = f"the namespace {id_.namespace} is neither on the hub nor in the manifests"
        yield document.fault(("metadata", "namespace"), absent + did_you_mean(id_.namespace, known))
        return
    try:
        edit = _edit(hub_copy, document, id_)
    except MALFORMED:
        yield document.fault((), "a field has the wrong type; `kubectl apply --dry-run=server` says which")
        return
    if edit.before and edit.after and edit.patch and fleet_kind(document):
        yield from object_faults(Document(edit.after, document.file, document.lines), edit.before)
    if edit.after == edit.before:
        edits.changes.pop(id_, None)
        return
    edits.changes[id_] = edit
    for other in _other_versions(id_, hub_copy):
        # Only the server can convert. The fields that versions share are what most changes touch.
        patch = edit.patch if edit.before else authored(edit.after or {}, other)
        live = hub_copy.objects.get(other)
        edits.changes[other] = Edit(other, live, patched(live, patch))


def _edit(hub_copy: HubCopy, document: Document, id_: ObjectId) -> Edit:
    wanted, live = authored(document.obj, id_), hub_copy.objects.get(id_)
    kind = fleet_kind(document)
    wanted = trimmed(digested(id_, wanted, hub_copy.salt) if hub_copy.salt else wanted)
    patch = wanted if live is None else patch_for(wanted, live, hub_copy.applied.get(id_, {}))
    after = with_common_defaults(trimmed(copied(patched(live, patch)))) if patch else live or {}
    if kind and patch:
        after = after | with_defaults(after, kind)
    Entry.read(hub_copy.catalog.served[id_[:3]], copied(after))  # Fails now, while the file is known.
    return Edit(id_, live, after, patch if live else {}, document)


def _other_versions(id_: ObjectId, hub_copy: HubCopy) -> list[ObjectId]:
    if is_among(id_, INPUTS):
        return []
    versions = [version for group, version, kind in hub_copy.catalog.served if (group, kind) == (id_.group, id_.kind)]
    others = [id_._replace(version=version) for version in versions if version != id_.version]
    exists = any(each in hub_copy.objects for each in (id_, *others))
    return [each for each in others if each in hub_copy.objects or not exists]


def _delete(edits: Edits, hub_copy: HubCopy, gone: set[ObjectId]) -> None:
    namespaces = {id_.name for id_ in gone if is_among(id_, [kinds.NAMESPACE])}
    definitions = {id_.name for id_ in gone if is_among(id_, [kinds.CRD])}
    for id_, obj in hub_copy.objects.items() if gone else ():
        if (
            _any_version(id_) in gone
            or id_.namespace in namespaces
            or str(hub_copy.catalog.served[id_[:3]]) in definitions
        ):
            edits.changes[id_] = Edit(id_, obj, None)
            if is_among(id_, [kinds.MEMBER_CLUSTER]):
                edits.lost_clusters.add(id_.name)


def _lose_clusters(edits: Edits, hub_copy: HubCopy, clusters: Iterable[str]) -> None:
    for name in clusters:
        id_ = ObjectId.of(kinds.MEMBER_CLUSTER.new(Key("", name)))
        if id_ not in hub_copy.objects:
            known = [each.name for each in hub_copy.objects if is_among(each, [kinds.MEMBER_CLUSTER])]
            raise FleetError(
                f"The fleet has no cluster {name}{did_you_mean(name, known, 'see `fleetctl get clusters`.')}"
            )
        edits.changes[id_] = Edit(id_, hub_copy.objects[id_], None)
        edits.lost_clusters.add(name)

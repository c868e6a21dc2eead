"""Faults in an object that is to be placed, whether by itself or inside an envelope."""

from collections.abc import Iterator

from fleet.api import directives, names
from fleet.api.canonical import canonical_json
from fleet.api.envelopes import entries_of, fault_in, is_bundle, is_envelope
from fleet.api.meta import Json, ObjectId
from fleet.manifests.documents import Document, Fault, FieldPath, did_you_mean
from fleet.model.selection.authorship import why_left_out
from fleet.model.selection.rules import PropagationRules
from fleet.model.views.work import MAX_MANIFEST_BYTES

_MAX_DATA_BYTES = 2**20
_ACT_ON_THE_HUB = {
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"),
    ("apiregistration.k8s.io", "APIService"),
    ("", "ResourceQuota"),
}


def content_faults(document: Document) -> Iterator[Fault]:
    yield from _faults(document, (), document.obj)
    for place, entry in (
        entries_of(document.obj).items() if is_envelope(document.id) and not is_bundle(document.id) else ()
    ):
        if fault_in(entry, ObjectId.of(document.obj)._replace(namespace=_namespace_in(entry))) is None:
            yield from _faults(document, place, entry)


def bundled_in(document: Document) -> list[Document]:
    """The manifests of a Bundle, to be checked like any others."""
    return [
        Document(
            {"metadata": {}} | {k: v for k, v in entry.items() if v is not None},
            document.file,
            document.lines_at(place),
        )
        for place, entry in (entries_of(document.obj).items() if is_bundle(document.id) else ())
        if fault_in(entry, document.id) is None
    ]


def hub_warnings(document: Document) -> Iterator[Fault]:
    """For an object that is applied to the hub as it is."""
    if (document.id.group, document.id.kind) in _ACT_ON_THE_HUB:
        message = "it takes effect on the hub too; to keep it to the members, wrap it with `fleetctl bundle`"
        yield document.fault(("kind",), message, warning=True)
    elif (
        document.id.kind == "Secret"
        and not PropagationRules().reserves(document.id.namespace)
        and (why := why_left_out(document.obj))
    ):
        yield document.fault(("type",), f"it is never placed: {why}", warning=True)


def _namespace_in(entry: object) -> str:
    metadata = entry.get("metadata") if isinstance(entry, dict) else None
    return str(metadata.get("namespace") or "") if isinstance(metadata, dict) else ""


def _faults(document: Document, at: FieldPath, obj: Json) -> Iterator[Fault]:
    if too_large := _size_fault(obj):
        yield document.fault(at, too_large)
    for annotation, message in directives.faults_in(obj):
        yield document.fault((*at, "metadata", "annotations", annotation), message)
    for text, pointer in directives.member_fields(obj).items():
        if doubt := _doubt_about(obj, pointer):
            path = (*at, "metadata", "annotations", names.MEMBER_FIELDS)
            yield document.fault(path, f"{text} matches nothing in this object{doubt}", warning=True)


def _size_fault(obj: Json) -> str:
    if (obj["apiVersion"], obj["kind"]) in (("v1", "ConfigMap"), ("v1", "Secret")):
        encoded = "data" if obj["kind"] == "Secret" else "binaryData"
        maps = {field: obj[field] for field in ("data", "binaryData", "stringData") if isinstance(obj.get(field), dict)}
        values = ((field, str(value)) for field, held in maps.items() for value in held.values())
        size = sum(len(text.rstrip("=")) * 3 // 4 if field == encoded else len(text.encode()) for field, text in values)
        if size > _MAX_DATA_BYTES:
            return f"its data has {size:,} bytes, and Kubernetes allows {_MAX_DATA_BYTES:,} (1 MiB); split it"
    if (size := len(canonical_json(obj))) > MAX_MANIFEST_BYTES:
        return f"it has {size:,} bytes as JSON, and the limit for one object is {MAX_MANIFEST_BYTES:,}; split it"
    return ""


def _doubt_about(obj: Json, pointer: directives.Pointer) -> str:
    """A field that only the member fills in, such as a caBundle, is rightly absent."""
    for depth, segment in enumerate(pointer):
        if not directives.resolve(obj, pointer[: depth + 1]):
            parents = directives.resolve(obj, pointer[:depth])
            hint = did_you_mean(segment, [key for each in parents if isinstance(each, dict) for key in each])
            is_label = pointer[0] == "metadata"
            return "" if is_label else hint or (f", which has no {segment}" if pointer[depth + 1 :] else "")
    return ""

"""Restarts the pods of a workload that asks for it when a placed ConfigMap or Secret that they use changes. Pure.

Anyone who can read the pods sees their mark, so a Secret counts by the revision in which it last changed and by the
overrides that patch it, and never by its values.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

import orjson

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.directives import mentions, setting
from fleet.api.envelopes import opened
from fleet.api.meta import Json, Key, ObjectId
from fleet.api.pods import annotate, pod_templates, references_of
from fleet.model.views.snapshots import Revision

_SECRET = "Secret"


def asks_for_restarts(obj: Json) -> bool:
    return bool(setting(obj, names.RESTART_ON_CHANGE) == "true")


def note_secret_revisions(previous: Revision | None, bodies: Sequence[bytes], index: int) -> dict[str, str]:
    """The annotation for a new revision, if it needs one."""
    if not any(mentions(body, names.RESTART_ON_CHANGE) for body in bodies):
        return {}
    objects = [each for body in bodies for each in opened(orjson.loads(body))]
    used = {id_ for each in objects if asks_for_restarts(each) for id_ in _used_by(each)}
    before = _secrets(previous.manifests()) if previous else {}
    revisions = {
        _name(id_): secret_revision(previous, id_) if previous and before.get(id_) == content else index
        for id_, content in _secrets(objects).items()
        if id_ in used
    }
    return {names.SECRET_REVISIONS: canonical_json(revisions).decode()} if revisions else {}


def secret_revision(revision: Revision, secret: ObjectId) -> int:
    """Where none is noted, as when an override asks for the restarts, it may have changed in this very revision."""
    with suppress(ValueError, LookupError, TypeError):
        return int(orjson.loads(revision.master.meta.annotations[names.SECRET_REVISIONS])[_name(secret)])
    return revision.index


def may_change_data(override_rules: list[Json]) -> bool:
    merged = (field for rule in override_rules for field in rule.get("mergePatch") or ())
    patched = (each["path"].split("/")[1] for rule in override_rules for each in rule.get("jsonPatchOverrides") or ())
    return not {"data", "stringData"}.isdisjoint([*merged, *patched])


def mark(workload: Json, placed: Mapping[ObjectId, bytes], secret_version: Callable[[ObjectId], object]) -> None:
    """`placed` is what the cluster gets, with its overrides."""
    versions = [
        [_name(id_), secret_version(id_) if id_.kind == _SECRET else _content(orjson.loads(placed[id_]))]
        for id_ in _used_by(workload)
        if id_ in placed
    ]
    for template in pod_templates(workload):
        annotate(template, names.CONFIG_VERSION, fingerprint(canonical_json(versions))[:16])


def _used_by(workload: Json) -> list[ObjectId]:
    namespace, references = ObjectId.of(workload).namespace, sorted(references_of(workload))
    return [ObjectId("", "v1", kind, namespace, name) for kind, name in references if kind in ("ConfigMap", _SECRET)]


def _secrets(objects: Iterable[Json]) -> dict[ObjectId, list[object]]:
    return {ObjectId.of(each): _content(each) for each in objects if each["kind"] == _SECRET}


def _content(obj: Json) -> list[object]:
    return [obj.get(field) for field in ("data", "binaryData", "stringData")]


def _name(id_: ObjectId) -> str:
    return str(Key(id_.namespace, id_.name))

"""Replaces secret values by salted digests, which still show whether two values are equal."""

import hmac
import re
import secrets
from dataclasses import replace
from typing import Any

from fleet.api import kinds, names
from fleet.api.envelopes import entries_of, is_envelope
from fleet.api.meta import Json, ObjectId
from fleet.planning.hub_copy import HubCopy, copied
from fleet.planning.inputs import OVERRIDES, is_among

_VARIABLE = re.compile(r"\$\{MEMBER-CLUSTER-(?:NAME|LABEL-KEY-[^}]*)\}")
_SECRET_PATH = re.compile("/(data|stringData)(/|$)")
_PUBLIC_PATH = re.compile("/(metadata/labels|type|immutable)(/|$)")
_PUBLIC_ANNOTATIONS = (
    names.BUNDLE_PART,
    names.WAVE,
    names.MEMBER_FIELDS,
    names.RECREATE,
    names.RESTART_ON_CHANGE,
    names.KEEP,
)


def without_secrets(hub_copy: HubCopy) -> HubCopy:
    salt = secrets.token_hex(16)
    objects = {id_: digested(id_, obj, salt) for id_, obj in hub_copy.objects.items()}
    applied = {id_: digested(id_, obj, salt) for id_, obj in hub_copy.applied.items()}
    return replace(hub_copy, objects=objects, applied=applied, salt=salt)


def is_secret(id_: ObjectId) -> bool:
    return is_among(id_, [kinds.SECRET])


def may_hold_secrets(id_: ObjectId) -> bool:
    return is_secret(id_) or is_envelope(id_) or is_among(id_, OVERRIDES)


def digested(id_: ObjectId, obj: Json, salt: str) -> Json:
    """Covers Secrets, Secrets in envelopes, and the patches that overrides make to either."""
    if not may_hold_secrets(id_):
        return obj
    obj = copied(obj)
    # Some tools keep a copy of the whole object in an annotation.
    annotations = (obj.get("metadata") or {}).get("annotations")
    for key in annotations if isinstance(annotations, dict) else ():
        if key not in _PUBLIC_ANNOTATIONS:
            _digest_field(annotations, key, salt)
    if is_secret(id_):
        _digest_field(obj, "data", salt)
        _digest_field(obj, "stringData", salt)
    elif is_envelope(id_):
        for entry in entries_of(obj).values():
            if isinstance(entry, dict) and entry.get("kind") == kinds.SECRET.kind:
                entry |= digested(ObjectId("", "v1", kinds.SECRET.kind, "", ""), entry, salt)
    else:
        _digest_patches(obj.get("spec") or {}, salt)
    return obj


def _digest_patches(spec: Json, salt: str) -> None:
    selected = {
        each.get("kind") for each in spec.get("resourceSelectors") or spec.get("clusterResourceSelectors") or ()
    }
    # With no selectors, this is the part of an override that one manager has applied.
    of_secret, of_namespace = kinds.SECRET.kind in selected or not selected, kinds.NAMESPACE.kind in selected
    for rule in (spec.get("policy") or {}).get("overrideRules") or ():
        for patch in rule.get("jsonPatchOverrides") or ():
            in_namespace = of_namespace and _SECRET_PATH.match(patch["path"])
            if in_namespace or (of_secret and not _PUBLIC_PATH.match(patch["path"])):
                _digest_field(patch, "value", salt)
        if (merge := rule.get("mergePatch")) and (of_secret or of_namespace):
            _digest_field(merge, "data", salt)
            _digest_field(merge, "stringData", salt)
            _digest_field(of_secret and merge.get("metadata"), "annotations", salt)


def _digest_field(holder: Any, field: str, salt: str) -> None:
    if isinstance(holder, dict) and holder.get(field) is not None:
        holder[field] = _digest(holder[field], salt)


def _digest(value: Any, salt: str) -> Any:
    if isinstance(value, dict):
        return {key: _digest(each, salt) for key, each in value.items()}
    if value is None:
        return None
    # Variables stay, so that the value still differs between clusters, and a missing label is still noticed.
    text = str(value)
    return f"hmac:{hmac.new(salt.encode(), text.encode(), 'sha256').hexdigest()[:32]}{''.join(_VARIABLE.findall(text))}"

"""Replaces secret values by salted digests, which still show whether two values are equal."""

import hmac
import re
import secrets
from dataclasses import replace
from typing import Any

from fleet.api import kinds
from fleet.api.envelopes import is_envelope
from fleet.api.meta import Json, ObjectId
from fleet.planning.capture import OVERRIDES, is_among
from fleet.planning.hub_copy import HubCopy, copied

_VARIABLE = re.compile(r"\$\{MEMBER-CLUSTER-(?:NAME|LABEL-KEY-[^}]*)\}")
_SECRET_PATH = re.compile("/(data|stringData)(/|$)")
_PUBLIC_PATH = re.compile("/(metadata/labels|type|immutable)(/|$)")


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
    _digest_field(obj.get("metadata") or {}, "annotations", salt)
    if is_secret(id_):
        _digest_field(obj, "data", salt)
        _digest_field(obj, "stringData", salt)
    elif is_envelope(id_):
        for key, entry in (obj.get("data") or {}).items():
            if isinstance(entry, dict) and entry.get("kind") == kinds.SECRET.kind:
                obj["data"][key] = digested(ObjectId("", "v1", kinds.SECRET.kind, "", ""), entry, salt)
    else:
        _digest_patches(obj.get("spec") or {}, salt)
    return obj


def _digest_patches(spec: Json, salt: str) -> None:
    selected = {
        each.get("kind") for each in spec.get("resourceSelectors") or spec.get("clusterResourceSelectors") or ()
    }
    for rule in (spec.get("policy") or {}).get("overrideRules") or ():
        for patch in rule.get("jsonPatchOverrides") or ():
            # With no selectors, this is the part of an override that one manager has applied.
            of_secret = kinds.SECRET.kind in selected or not selected
            in_namespace = kinds.NAMESPACE.kind in selected and _SECRET_PATH.match(patch["path"])
            if in_namespace or (of_secret and not _PUBLIC_PATH.match(patch["path"])):
                _digest_field(patch, "value", salt)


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

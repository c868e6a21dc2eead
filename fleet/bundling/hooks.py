"""Turns Helm's hooks into waves."""

from collections.abc import Iterator

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.directives import ON_IMMUTABLE_CHANGE, resolve, setting, wave_of
from fleet.api.errors import FleetError
from fleet.api.meta import Json, ObjectId
from fleet.api.pods import annotate, pod_templates, references_of

_HOOK, _WEIGHT = "helm.sh/hook", "helm.sh/hook-weight"
_BEFORE, _AFTER = {"pre-install", "pre-upgrade"}, {"post-install", "post-upgrade"}


def why_dropped(obj: Json) -> str:
    events = _events(obj)
    return f"Fleet has no {', '.join(sorted(events))} hook" if events and not events & (_BEFORE | _AFTER) else ""


def make_waves(objects: list[Json]) -> list[str]:
    """In place. Returns notes."""
    notes = []
    waves = [0, *(wave_of(each) or 0 for each in objects)]
    before = [each for each in objects if _events(each) & _BEFORE]
    after = [each for each in objects if _events(each) and not _events(each) & _BEFORE]
    _number(before, min(waves) - len(set(map(_weight, before))))
    _number(after, max(waves) + 1)
    for hook in sorted(before, key=_weight):
        for needed in _needed_by(hook, objects):
            _default(needed, names.WAVE, str(wave_of(hook)))
    # The pods' annotations are no place for a hash of a Secret.
    version = fingerprint(canonical_json([each for each in objects if each["kind"] != "Secret"]))[:16]
    for hook in (each for each in (*before, *after) if each["kind"] in ("Job", "Pod")):
        _default(hook, names.RECREATE, ON_IMMUTABLE_CHANGE)
        if hook["kind"] == "Job" and _events(hook) & {"pre-upgrade", "post-upgrade"}:
            for template in pod_templates(hook):
                annotate(template, names.BUNDLE_VERSION, version)
        if not _events(hook) & {"pre-install", "post-install"}:
            notes.append(f"{ObjectId.of(hook)} is an upgrade hook, and runs on a cluster's first release too.")
        if not _events(hook) & {"pre-upgrade", "post-upgrade"}:
            notes.append(f"{ObjectId.of(hook)} is an install hook, and runs again if it is changed.")
    return notes


def _events(obj: Json) -> set[str]:
    return set(str(setting(obj, _HOOK) or "").replace(",", " ").split())


def _weight(hook: Json) -> int:
    try:
        return int(setting(hook, _WEIGHT) or 0)
    except ValueError:
        raise FleetError(f"The annotation {_WEIGHT} of {ObjectId.of(hook)} must be a whole number.") from None


def _number(hooks: list[Json], first_wave: int) -> None:
    weights = sorted(set(map(_weight, hooks)))
    for hook in hooks:
        _default(hook, names.WAVE, str(first_wave + weights.index(_weight(hook))))


def _default(obj: Json, annotation: str, value: str) -> None:
    if setting(obj, annotation) is None:
        annotate(obj, annotation, value)


def _needed_by(hook: Json, objects: list[Json]) -> Iterator[Json]:
    """Under Helm an upgrade hook finds these from the release before. On a new cluster there was none."""
    namespace = ObjectId.of(hook).namespace
    wanted = {(kind, namespace, name) for kind, name in references_of(hook)}
    for account in [each for each in objects if ObjectId.of(each)[2:] in wanted]:
        wanted |= {(kind, namespace, name) for kind, name in references_of(account)}
    for kind, field in (("PriorityClass", "priorityClassName"), ("RuntimeClass", "runtimeClassName")):
        wanted |= {(kind, "", str(each["spec"].get(field))) for each in pod_templates(hook)}
    for obj in objects:
        id_, subjects = ObjectId.of(obj), (each for each in resolve(obj, ("subjects", "*")) if isinstance(each, dict))
        if any((x.get("kind"), x.get("namespace", id_.namespace), x.get("name")) in wanted for x in subjects):
            yield obj
            role = obj.get("roleRef") or {}
            wanted.add(
                (role.get("kind", ""), id_.namespace if role.get("kind") == "Role" else "", role.get("name", ""))
            )
    yield from (each for each in objects if ObjectId.of(each)[2:] in wanted)

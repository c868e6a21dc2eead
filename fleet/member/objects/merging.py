"""The three-way merge of client-side apply.

The merge is done here, and sent as a JSON merge patch under the live object's resource version. Unlike a strategic
merge patch, that serves custom resources too, and copes with two ports that differ only in protocol.
"""

from collections import Counter
from collections.abc import Hashable
from typing import Any

from fleet.api.merge_keys import MergeKeys, Path, finalizers_only, usual_keys
from fleet.api.meta import Json

# One of several alternatives: choosing another must clear the old one, even if the server had filled it in.
_UNIONS = ("strategy", "updateStrategy", "volumes", "resourceClaims")
_SHARED_MAPS = ("labels", "annotations", "data", "binaryData")
_PLAIN_GROUPS = ("", "apps", "autoscaling", "batch", "policy")
_DOTTED_GROUPS = (
    *("admissionregistration", "certificates", "coordination", "discovery", "events", "flowcontrol.apiserver"),
    *("networking", "node", "rbac.authorization", "resource", "scheduling", "storage"),
)
_STRATEGIC_GROUPS = frozenset({*_PLAIN_GROUPS, *(f"{group}.k8s.io" for group in _DOTTED_GROUPS)})


def is_built_in(obj: Json) -> bool:
    """CRDs and APIServices are not: they are stored as written, like custom resources."""
    return obj["apiVersion"].rpartition("/")[0] in _STRATEGIC_GROUPS


def three_way_patch(last_applied: Json, wanted: Json, live: Json, keys: MergeKeys | None = None) -> Json:
    """A JSON merge patch that sets what is wanted, removes what was wanted before, and keeps the rest."""
    return merge_patch(live, _Merger(wanted, keys).merge((), last_applied, wanted, live))


def clash_patch(wanted: Json, live: Json) -> Json | None:
    """If a port's number was edited, a server-side apply would add a second port of the same name."""
    merger = _Merger(wanted, None)
    merged = merger.merge((), {}, wanted, live)
    return merge_patch(live, merged) if merger.met_a_clash else None


def merge_patch(before: Json, after: Json) -> Json:
    patch: Json = dict.fromkeys(before.keys() - after.keys())
    for field, value in after.items():
        old = before.get(field)
        if value != old or isinstance(value, bool) != isinstance(old, bool):
            patch[field] = merge_patch(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return patch


class _Merger:
    def __init__(self, wanted: Json, keys: MergeKeys | None) -> None:
        self._built_in, self._kind = is_built_in(wanted), wanted["kind"]
        self._keys = keys or (usual_keys if self._built_in else finalizers_only)
        self.met_a_clash = False

    def merge(self, path: Path, last: Any, wanted: Any, live: Any) -> Any:
        if isinstance(wanted, dict) and isinstance(live, dict):
            if (self._kind, path) == ("PodDisruptionBudget", ("spec", "selector")):
                return wanted
            return self._merge_map(path, last if isinstance(last, dict) else {}, wanted, live)
        if isinstance(wanted, list) and isinstance(live, list) and (keys := self._keys(path)) is not None:
            return self._merge_list(path, keys, last if isinstance(last, list) else [], wanted, live)
        return wanted

    def _merge_map(self, path: Path, last: Json, wanted: Json, live: Json) -> Json:
        result = dict(live)
        for field in (last.keys() - wanted.keys()) & live.keys():
            if rest := self._of_others((*path, field), last[field], live[field]):
                result[field] = rest
            else:
                del result[field]
        for field, value in wanted.items():
            if value is None:
                if live.get(field) is not None:
                    del result[field]
            elif field in live or value != [] or not self._built_in:
                result[field] = self.merge((*path, field), last.get(field), value, live.get(field))
        if self._built_in and path and path[-1] in _UNIONS and wanted and result != live:
            return {field: value for field, value in result.items() if field in wanted}
        return result

    def _of_others(self, path: Path, last: Any, live: Any) -> Any:
        """What remains of a field that the manifest has dropped."""
        if isinstance(live, dict) and path[-1] in _SHARED_MAPS:
            return self.merge(path, last, {}, live)
        return self.merge(path, last, [], live) if isinstance(live, list) else None

    def _merge_list(self, path: Path, keys: tuple[str, ...], *lists: list[Any]) -> list[Any]:
        last, wanted, live = (_by_key(each, keys) for each in lists)
        merged = {key: self.merge(path, last.get(key), item, live.get(key)) for key, item in wanted.items()}
        # What others added stays just before the element that it preceded.
        ahead_of: dict[Hashable, list[Any]] = {}
        added: list[Any] = []
        for key, item in live.items():
            if key in wanted:
                ahead_of[key], added = added, []
            elif key not in last:
                clashes = path[-1] == "ports" and any(self._clash(item, each) for each in wanted.values())
                self.met_a_clash |= clashes
                added += [] if clashes else [item]
        return [each for key, item in merged.items() for each in (*ahead_of.get(key, ()), item)] + added

    def _clash(self, *ports: Any) -> bool:
        """Names are unique too, and only a Service's sole port may lack one."""
        one, other = (each.get("name") if isinstance(each, dict) else None for each in ports)
        return bool(one == other) if one and other else self._kind == "Service"


def _by_key(items: list[Any], keys: tuple[str, ...]) -> dict[Hashable, Any]:
    """Keys can repeat, as with an environment variable that is set twice, so each carries a count."""
    seen: Counter[str] = Counter()
    result: dict[Hashable, Any] = {}
    for item in items:
        if keys and isinstance(item, dict):
            key = repr([item.get(field) or ("TCP" if field == "protocol" else None) for field in keys])
        else:
            key = repr(item)
        seen[key] += 1
        result[key, seen[key]] = item
    return result

"""Kubernetes' strategic merge patch, with `null` and the directive `$patch`. Pure."""

from typing import Any

from fleet.api.merge_keys import Path, usual_keys
from fleet.api.meta import Json

_DIRECTIVE = "$patch"


class BadPatch(Exception):
    pass


def merged(obj: Any, patch: Any, path: Path = ()) -> Any:
    if isinstance(patch, list):
        return _merged_list(obj if isinstance(obj, list) else [], patch, path)
    if not isinstance(patch, dict):
        return patch
    directive = patch.get(_DIRECTIVE, "merge")
    if directive not in ("merge", "replace", "delete") or any(
        each.startswith(("$setElementOrder", "$retainKeys", "$deleteFrom")) for each in patch
    ):
        raise BadPatch(f"at /{'/'.join(path)}, the only directives are $patch: replace and $patch: delete")
    if directive == "delete":
        return None
    result = dict(obj) if isinstance(obj, dict) and directive == "merge" else {}
    for field, value in patch.items():
        if field == _DIRECTIVE or (value := merged(result.get(field), value, (*path, field))) is None:
            result.pop(field, None)
        else:
            result[field] = value
    return result


def _merged_list(items: list[Any], patches: list[Any], path: Path) -> list[Any]:
    keys, replacing = usual_keys(path), {_DIRECTIVE: "replace"}
    if not keys or replacing in patches or not all(isinstance(each, dict) for each in (*items, *patches)):
        return [each for each in patches if each != replacing]
    result = list(items)
    for patch in patches:
        if keys[0] not in patch:
            raise BadPatch(f"an element of /{'/'.join(path)} lacks its {keys[0]}")
        at = next((index for index, item in enumerate(result) if _is_meant(item, patch, keys)), len(result))
        element = merged(result[at] if at < len(result) else None, patch, path)
        result[at : at + 1] = [] if element is None else [element]
    return result


def _is_meant(item: Json, patch: Json, keys: tuple[str, ...]) -> bool:
    """Only the first key is required. The others, such as a port's protocol, may be left to their defaults."""
    return keys[0] in item and all(item.get(key, patch[key]) == patch[key] for key in keys if key in patch)

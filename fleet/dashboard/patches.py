"""What changed between two states of the page. `page/state.js` applies the result."""

from fleet.api.meta import Json


def merge_patch(old: Json, new: Json) -> Json:
    """A JSON merge patch (RFC 7386). States are never changed in place, so what they share is passed over unread."""
    patch: Json = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        before = old.get(key)
        if value is before:
            continue
        if isinstance(value, dict) and isinstance(before, dict):
            if inner := merge_patch(before, value):
                patch[key] = inner
        elif value != before:
            patch[key] = value
    return patch

"""Reading status conditions. `holder` is an object, or an entry of a status that has `conditions` of its own."""


def _conditions(holder):
    return (holder.get("status", {}) if "metadata" in holder else holder).get("conditions") or []


def condition(holder, type_):
    return next((each for each in _conditions(holder) if each["type"] == type_), None)


def states(holder):
    """In order, such as `{"Ready": "True/Available"}`."""
    return {each["type"]: f"{each['status']}/{each.get('reason', '')}" for each in _conditions(holder)}


def assert_condition(holder, type_, status="True", reason=None, message=""):
    """Return the condition. That of a whole object must also describe the object's current generation."""
    __tracebackhide__ = True
    found = condition(holder, type_)
    assert found, f"No {type_} among {states(holder)}"
    wanted = found["status"] == str(status) and reason in (None, found.get("reason"))
    assert wanted, f"Wanted {type_}={status}/{reason or '*'}, found {found}"
    assert message in found.get("message", "")
    if "metadata" in holder and "observedGeneration" in found:
        assert found["observedGeneration"] == holder["metadata"]["generation"], f"{type_} is out of date"
    return found

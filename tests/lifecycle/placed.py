"""Tells whether placed objects have outlasted Fleet."""


def placed_on(member, objects):
    """Each object's UID, whether it is being deleted, and whether it has an owner."""
    found = [member.get(*each)["metadata"] for each in objects]
    return [(each["uid"], "deletionTimestamp" in each, "ownerReferences" in each) for each in found]


def as_released(placed):
    return [(uid, False, False) for uid, _, _ in placed]

"""What a tired operator does, and the answer to the brake."""

from fleet.api import names
from fleet.api.kinds import family_of
from tests.simulation import users
from tests.simulation.hub import delivery
from tests.simulation.truth import GOOD, TYPO


def mistype_affinity(world, placement):
    if placement.type != "PickFixed":
        placement.zones = (TYPO,)
        users.edited(world, placement, "zones")
        users.start_run(world, placement)


def drop_objects(world, placement):
    """One object less is ordinary work, and none at all is a typo in a selector."""
    users.release(world, placement, GOOD, frozenset(world.random.choice(([], ["settings"]))))


def delete_namespace(world, placement):
    if placement.key.namespace:
        placement.in_deleted_namespace = True
        users.delete_placement(world, placement)


def delete_crd(world, _placement):
    world.truth.missing_crd = "works"
    world.note(None, "a CRD is deleted")


def restore_crd(world, _placement):
    world.truth.missing_crd = ""


def confirm(world, placement):
    if not (held := [(intent, hold.token) for intent, hold in delivery.held(world, placement) if hold.token]):
        return
    for intent, _ in held:
        what = intent.copy.cluster if intent.action == "Remove" else "Update"
        placement.confirmed.add("Deletion" if placement.deleted else what)
    tokens = sorted({*world.fleet.placements.get(placement.key).confirmed_tokens, *(token for _, token in held)})
    patch = {"metadata": {"annotations": {names.CONFIRM_REMOVAL: ",".join(tokens)}}}
    world.api.patch(family_of(placement.key.namespace).placement, placement.key, patch)
    world.note(placement, f"confirmed: {sorted(placement.confirmed)}")

"""What tired users do among their other actions. A typo is undone by `undo_typo`, or at the end of the round."""

from fleet.api import kinds, names
from tests.soak.actions import on_an_app
from tests.soak.world import TYPO


@on_an_app
def mistype_the_affinity(scene, _, app):
    if app.policy["placementType"] == "PickFixed":
        return None
    scene.mistype(app, "policy", app.policy | {"affinity": TYPO})
    return "mistype its affinity"


@on_an_app
def mistype_the_selector(scene, _, app):
    scene.mistype(
        app, "resourceSelectors", [{"group": "", "version": "v1", "kind": app.selectors[0]["kind"], "name": "tpyo"}]
    )
    return "mistype its selector"


@on_an_app
def undo_typo(scene, _, app):
    return "undo its typo" if scene.undo_typos(app) else None


@on_an_app
def delete_a_work(scene, rng, app):
    member = rng.choice(sorted(scene.members))
    for work in scene.hub.list(kinds.WORK, names.member_namespace(member), labels={names.PARENT_PLACEMENT: app.name}):
        scene.orphaned.add((member, app.name))
        scene.hub.delete(work, missing_ok=True)
    return f"delete its Works for {member} by hand"


@on_an_app
def delete_an_applied_work(scene, rng, app):
    member = scene.members[name := rng.choice(sorted(scene.members))]
    for applied in scene.mine(member, kinds.APPLIED_WORK):
        if applied["metadata"]["name"].removesuffix("-work").endswith(app.name):
            scene.orphaned.add((name, app.name))
            member.delete(applied, missing_ok=True)
    return f"delete its AppliedWork on {name} by hand"


ACCIDENTS = {
    mistype_the_affinity: 0.7,
    mistype_the_selector: 0.7,
    undo_typo: 5,
    delete_a_work: 1,
    delete_an_applied_work: 1,
}
"""With their weights."""

"""What users do. Each returns what it did, or None if it does not apply.

A choice may depend on the generator and on `scene.apps`, but never on the clusters, or a seed would not repeat.
"""

from tests.harness import pick_all, pick_fixed, pick_n
from tests.soak.world import eligible

_MAX_APPS = 5
BROKEN = "web:broken"


def launch(scene, rng):
    if len(scene.live_apps) >= _MAX_APPS:
        return None
    policy = _policy(scene, rng, rng.choice(["PickAll", "PickN", "PickFixed"]))
    app = scene.launch(policy, namespaced=rng.random() < 0.6, image=rng.choice([None, "web:0"]))
    if _can_be_evicted(app):
        scene.protect(app, rng.randint(1, 2))
    return f"launch {app.name} in {app.namespace} with {policy}"


def on_an_app(action):
    def act(scene, rng):
        done = scene.live_apps and action(scene, rng, app := rng.choice(scene.live_apps))
        return f"{app.name}: {done}" if done else None

    return act


@on_an_app
def edit(scene, _, app):
    scene.edit(app)
    return "edit its ConfigMap"


@on_an_app
def add_or_remove_an_object(scene, rng, app):
    extra = [name for kind, name in app.contents if kind == "ConfigMap"][1:]
    if extra and rng.random() < 0.5:
        scene.remove_config(app, name := rng.choice(extra))
        return f"remove {name}"
    scene.set_config(app)
    return "add a ConfigMap"


@on_an_app
def release(scene, rng, app):
    if ("Deployment", app.name) not in app.contents:
        return None
    scene.set_image(app, image := BROKEN if rng.random() < 0.3 else scene.fresh("web:"))
    return f"release {image}"


@on_an_app
def change_policy(scene, rng, app):
    scene.set_policy(app, policy := _policy(scene, rng, app.policy["placementType"]))
    return f"change its policy to {policy}"


@on_an_app
def evict(scene, rng, app):
    if not _can_be_evicted(app):
        return None
    clusters = rng.sample(sorted(scene.members), rng.randint(1, 2))
    for cluster in clusters:
        scene.evict(app, cluster)
    return f"evict it from {clusters}"


@on_an_app
def delete(scene, _, app):
    scene.delete(app)
    return "delete it"


ACTIONS = {launch: 4, edit: 8, add_or_remove_an_object: 4, release: 4, change_policy: 2, evict: 2, delete: 0.7}
"""With their weights."""


def _can_be_evicted(app):
    return not app.namespaced and app.policy["placementType"] != "PickFixed"


def _policy(scene, rng, placement_type):
    if placement_type == "PickFixed":
        return pick_fixed(*rng.sample(sorted(scene.members), rng.randint(1, len(scene.members))))
    labels = rng.choice([None, None, {"env": "prod"}])
    if placement_type == "PickAll":
        return pick_all(labels)
    return pick_n(rng.randint(0, len(eligible(pick_all(labels), scene.member_labels))), labels)

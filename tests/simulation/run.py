"""Plays episodes. Each has a fleet and a seed of its own, so a failure is repeated without those before it."""

from collections import Counter
from itertools import accumulate

from fleet.delivery.rules import RULES
from tests.simulation import users
from tests.simulation.actions import EDITS, pick_theme
from tests.simulation.hub.delivery import holds
from tests.simulation.invariants import Violation
from tests.simulation.progress import check_progress, settle
from tests.simulation.world import SHOP, TENANT, World

EPISODE_ACTIONS = 500
_SHOWN_STEPS = 40


def simulate(seed, actions, rules=RULES, *, progress=True):
    """Returns how many changes were checked, by action and cause. Bringing a fleet to rest counts as no action."""
    changes = Counter()
    for number, done in enumerate(range(0, actions, EPISODE_ACTIONS)):
        world = World(seed + number, rules, pick_theme)
        try:
            _play(world, min(EPISODE_ACTIONS, actions - done))
            if progress:
                check_progress(world)
        except Exception as error:
            error.add_note(f"Repeat it with: make simulate SEED={seed + number} ACTIONS={EPISODE_ACTIONS}")
            error.add_note(_story(world, error.placement if isinstance(error, Violation) else None))
            raise
        changes += world.changes
    return changes


def _play(world, count):
    placements, weights = world.truth.placements, world.theme.weights
    actions, sums = list(weights), list(accumulate(weights.values()))
    for key in (SHOP, TENANT):
        users.create_placement(world, key)
    if world.random.random() < 0.8:
        world.calm = True
        settle(world)
        world.calm = False
    for _ in range(count):
        key, (action,) = world.random.choice((SHOP, TENANT)), world.random.choices(actions, cum_weights=sums)
        if key not in placements:
            users.create_placement(world, key)
        elif not (placements[key].deleted and action in EDITS):
            action(world, placements[key])


def _story(world, placement):
    steps = [each for each in world.log if placement is None or each[1] in (None, placement.key)]
    lines = ["The last steps:", *(f"  {at:6.0f}s {key or '*'}: {text}" for at, key, text in steps[-_SHOWN_STEPS:])]
    if placement is not None:
        asked = {name: value for name, value in vars(placement).items() if name not in ("copies", "revisions")}
        lines += [f"The placement: {asked}", *(_describe(each, world.truth.now) for each in placement.copies.values())]
        lines += [f"  The hub holds {each}" for each in holds(world, placement)]
    return "\n".join(lines)


def _describe(copy, now):
    facts = vars(copy) | {"silent": copy.cluster.is_silent(now), "draining": copy.cluster.draining}
    given = f"revision {copy.given.revision.index}, {copy.given.apply_strategy}" if copy.given else "no release"
    return f"  {copy.cluster.name}: {given}; {' '.join(name for name, value in facts.items() if value is True)}"

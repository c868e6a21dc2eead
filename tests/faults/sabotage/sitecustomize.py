"""Takes one safeguard out of a hub process as Python starts, to show that the checks notice."""

import os
from dataclasses import replace


def skip_cache_sync():
    from fleet.hub.selection.watches import Watches

    Watches.is_settling = lambda self, resources=None: not self.catalog.served
    Watches.doubt_about = lambda self, group, kind: None


def drop_precondition():
    from fleet.runtime.client import Client

    guarded = Client.delete
    Client.delete = lambda self, *arguments, **options: guarded(self, *arguments, **options | {"resource_version": 0})


def ignore_budget():
    from fleet.hub.rollout import budget

    careful = budget.next_steps

    def careless(copies, goal, limits, *more, **options):
        return careful(copies, goal, replace(limits, max_unavailable="100%"), *more, **options)

    budget.next_steps = careless


SABOTAGES = {each.__name__.replace("_", "-"): each for each in (skip_cache_sync, drop_precondition, ignore_budget)}

if __name__ == "sitecustomize":
    SABOTAGES[os.environ["SABOTAGE"]]()

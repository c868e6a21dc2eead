"""Takes one safeguard out of a hub process as Python starts, to show that the checks notice."""

import os


def skip_cache_sync():
    from fleet.hub.selection.watches import Watches

    Watches.is_settling = lambda self, resources=None: not self.catalog.served
    Watches.doubt_about = lambda self, group, kind: None


def drop_precondition():
    from fleet.runtime.client import Client

    guarded = Client.delete
    Client.delete = lambda self, *arguments, **options: guarded(self, *arguments, **options | {"resource_version": 0})


def ignore_budget():
    from fleet.delivery.rules import RULES, max_unavailable

    for cause, rules in RULES.items():
        RULES[cause] = [each for each in rules if each is not max_unavailable.check]


SABOTAGES = {each.__name__.replace("_", "-"): each for each in (skip_cache_sync, drop_precondition, ignore_budget)}

if __name__ == "sitecustomize":
    SABOTAGES[os.environ["SABOTAGE"]]()

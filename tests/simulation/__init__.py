"""Drives the real scheduler and delivery decision on a virtual clock, with no API server.

To add an action, write a function in `users.py` or `faults.py` and give it a weight in `actions.py`.
To add an invariant, write a function in `invariants.py` under `@invariant`.
If the test of a missing rule takes long to fail, add a theme in `actions.py` that brings the rule into play.
"""

"""Random user actions and faults on a real sandbox, under a checker. Run it with `make soak`.

A feature joins in with rows in the tables of `actions`, `accidents`, `disasters`, `invariants` and `at_rest`. Objects
of the kinds in `checker.HUB_KINDS` are followed if their names start with the scene's name.
"""

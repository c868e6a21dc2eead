"""Random user actions and faults on a real sandbox, under a checker. Run it with `make soak`.

A feature joins in with rows in three tables: `actions.ACTIONS`, `invariants.INVARIANTS` and `at_rest.AT_REST`. Objects
of the kinds in `checker.HUB_KINDS` are followed if their names start with the scene's name.
"""

"""Staged updates: a run is planned once, and then advanced by a pure state machine."""

"""Staged runs: planned once, and then advanced by a state machine."""

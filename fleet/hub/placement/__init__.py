"""Turns a placement into policy snapshots and resource snapshots, and cleans up after it."""

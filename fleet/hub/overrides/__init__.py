"""Overrides: their snapshots, which of them apply where, and the patching itself."""

"""Reads manifests as people save them, and remembers the line of every field."""

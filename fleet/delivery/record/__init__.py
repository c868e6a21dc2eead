"""Keeps the record of a placement's releases, which is stored before any decision that follows from it."""

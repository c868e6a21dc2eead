"""Writes each placement's status."""

"""Keeps each override's snapshots."""

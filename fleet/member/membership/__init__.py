"""Joining, leaving, and the heartbeat with its properties."""

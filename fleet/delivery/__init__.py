"""Decides when a copy may be bound, updated or removed. Pure: strategies propose, and rules hold."""

"""Installs Fleet on a hub and joins members, and undoes both. Every step can be repeated after an interruption."""

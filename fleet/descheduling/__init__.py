"""Finds the copies that should move, and follows their moves. Pure."""

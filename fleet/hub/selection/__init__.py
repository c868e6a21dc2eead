"""Follows the hub's objects, so that selectors can be evaluated at any moment."""

"""Evictions, and the disruption budgets that limit them."""

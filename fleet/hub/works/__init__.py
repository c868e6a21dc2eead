"""Work generation: a binding becomes Works, and their status comes back to it."""

"""Client, informers, work queues and the manager that runs them. Knows nothing of placements."""

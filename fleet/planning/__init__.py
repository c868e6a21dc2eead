"""Says what manifests would do to a fleet, with the hub's own functions and no write."""

"""fleetctl."""

"""Turns manifests into Bundles, for `fleetctl bundle`. Pure."""

"""Checks manifests with no cluster, by the schemas and the CEL rules that the hub's API server has."""

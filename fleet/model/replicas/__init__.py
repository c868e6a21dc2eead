"""Dividing workloads' replicas among clusters, and summing their status. Pure."""

"""Generates the Helm charts from the kustomize bases."""

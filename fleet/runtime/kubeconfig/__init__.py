"""Reads kubeconfigs by kubectl's rules. `fleet.runtime.credentials` puts the parts together."""

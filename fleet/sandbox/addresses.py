"""Every node has a network to itself, so all of them use the same addresses."""

NODE = "10.250.0.1"
"""The API servers answer here too, each on its own port, and so does DNS."""
PODS = "10.244.0.0/16"
SERVICES = "10.96.0.0/16"
API_SERVICE = "10.96.0.1"
LOAD_BALANCERS = "198.18.0.0/16"
HUB_NAME = "hub.sandbox.invalid"
"""By which a pod finds the hub."""


def node_name(cluster: str) -> str:
    return f"{cluster}-node-1"

"""Fleet places Kubernetes resources across many clusters."""

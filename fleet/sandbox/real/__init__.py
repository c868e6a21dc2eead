"""Real nodes: a kubelet and containerd for each cluster, inside Linux namespaces of their own."""

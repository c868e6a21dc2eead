"""A placement's status: each cluster, the whole, and Ready."""

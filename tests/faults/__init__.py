"""What the fault tests and the soak break things with."""

"""Stand-ins for the hub's thin controllers. Each calls the real pure code, and writes what the real one would."""

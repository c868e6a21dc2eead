"""A local fleet of real control planes, for trying Fleet and for testing it. Only real nodes run containers."""

"""A local fleet of real control planes, for trying Fleet and for testing it. No containers run."""

"""Which overrides apply where, and the patching itself."""

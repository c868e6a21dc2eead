"""The wire format: kinds, names, conditions, selectors and quantities. No I/O."""

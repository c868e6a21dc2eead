"""Members joining, reporting and leaving."""

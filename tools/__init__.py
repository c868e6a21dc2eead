"""Programs for working on Fleet. They are not in the wheel."""

"""Rolling updates: which binding moves to the latest release, and when."""

"""The delivery controller: the only one that binds, updates or deletes a binding that has run."""

"""Decides which clusters a placement runs on. Pure: a view of the fleet in, decisions out."""

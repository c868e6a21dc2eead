"""Serving the Works of one member: applying them, reporting on them and removing what they no longer want."""

"""Decides which clusters a placement runs on. It makes no request and reads no clock."""

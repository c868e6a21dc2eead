"""The controllers that run on the hub cluster."""

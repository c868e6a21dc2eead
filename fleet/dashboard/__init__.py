"""A live web page of the fleet, served on loopback."""

"""What the hub and fleetctl know of a fleet, and what follows from it. Pure: no request, and no clock of its own."""

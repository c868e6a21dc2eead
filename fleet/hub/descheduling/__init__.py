"""The descheduler's control loop. What it decides is in `fleet.descheduling`."""

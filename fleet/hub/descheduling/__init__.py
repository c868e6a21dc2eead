"""The descheduler: it asks for bindings to be replaced, and leaves the choice of where to the scheduler."""

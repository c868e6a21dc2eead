"""The error that is shown to a person as it is."""


class FleetError(Exception):
    """One sentence that names the cause and the fix. The command line prints it without a traceback."""

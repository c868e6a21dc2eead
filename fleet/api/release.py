"""Which release of Fleet this is."""

from importlib.metadata import version


def installed_version() -> str:
    return version("fleet-placement")

"""The one place where the hub and the agent read the time. Pure code is handed it as `now`."""

import time

now = time.time
"""Seconds since the epoch, for whatever is stored or compared with a timestamp."""

monotonic = time.monotonic
"""For waits within one process, which a change of the system's time must not stretch."""

"""Installs conda packages: `python -m fleet.sandbox.download CHANNEL PREFIX CACHE SPEC...`.

A process of its own, because rattler's threads can abort an interpreter that is shutting down. It ends when its
standard input closes, so it never outlives its parent. On failure it prints the kind of error alone: the text can hold
a mirror's password.
"""

import asyncio
import os
import sys
import threading
from pathlib import Path


async def _install(channel: str, prefix: str, cache: str, *specs: str) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    gateway = Gateway(cache_dir=Path(cache, "repodata"))
    records = await solve([channel], specs, gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, cache_dir=Path(cache, "packages"), show_progress=False)


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        asyncio.run(_install(*sys.argv[1:]))
    except Exception as error:  # rattler's errors share no base class.
        print(type(error).__name__, flush=True)
        os._exit(1)
    os._exit(0)

"""Unpacks conda packages: `python -m fleet.sandbox.download CHANNEL PREFIX TOOLSET`, where TOOLSET is JSON.

A process of its own, because rattler's threads can abort an interpreter that is shutting down. It ends when its
standard input closes, so it never outlives its parent. On failure it prints the kind of error alone: the text can hold
a mirror's password.
"""

import asyncio
import hashlib
import json
import os
import sys
import threading
from pathlib import Path
from urllib.request import urlretrieve

import rattler
from rattler.package_streaming import download_to_path, extract

from fleet.sandbox.packages import Toolset

_PINNED_PLATFORM = "linux-64"


class _Mismatch(Exception):
    pass


async def _install(channel: str, prefix: Path, toolset: Toolset) -> None:
    prefix.mkdir(parents=True)
    for url, sha256 in await _sources(channel, toolset, prefix):
        archive = prefix / url.rpartition("/")[2]
        if url.startswith("file:"):
            urlretrieve(url, archive)
        else:
            await download_to_path(rattler.Client(), url, archive)
        with archive.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
                raise _Mismatch(f"{archive.name} does not have the expected checksum")
        extract(archive, prefix)
        archive.unlink()
    for plugin in prefix.glob("lib/cni/*"):
        plugin.rename(prefix / "bin" / plugin.name)


async def _sources(channel: str, toolset: Toolset, prefix: Path) -> list[tuple[str, str]]:
    """The address and the checksum of each package."""
    if str(rattler.Platform.current()) == _PINNED_PLATFORM:
        root = rattler.Channel(channel).base_url
        return [(f"{root}{_PINNED_PLATFORM}/{file}", sha256) for file, sha256 in toolset.packages]
    gateway, system = rattler.Gateway(cache_dir=prefix / "index"), rattler.VirtualPackage.detect()
    records = await rattler.solve([channel], toolset.specs, gateway=gateway, virtual_packages=system)
    return [(each.url, (each.sha256 or b"").hex()) for each in records]


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        asyncio.run(_install(sys.argv[1], Path(sys.argv[2]), Toolset(*json.loads(sys.argv[3]))))
    except Exception as error:  # rattler's errors share no base class.
        print(error if isinstance(error, _Mismatch) else type(error).__name__, flush=True)
        os._exit(1)
    os._exit(0)

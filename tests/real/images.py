"""Builds images with no registry: on a Debian of our own making, which has Python, git and Redis."""

import shutil
import subprocess
from functools import cached_property

import pytest

from tests.manual.pages import ROOT

BASE = "localhost/debian:test"
_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"


class Builder:
    def __init__(self, folder, cache):
        self._folder, self._root_archive = folder, cache / "root.tar"

    @cached_property
    def base(self):
        if not self._root_archive.exists():
            self._bootstrap()
        container = self._buildah("from", "scratch")
        self._buildah("add", container, self._root_archive)
        # The build downloads packages, perhaps through a proxy that only this machine trusts.
        self._buildah("add", container, _AUTHORITIES, _AUTHORITIES)
        variables = ("PIP_BREAK_SYSTEM_PACKAGES=1", f"SSL_CERT_FILE={_AUTHORITIES}", f"PIP_CERT={_AUTHORITIES}")
        self._buildah("config", "--env=PATH=/usr/local/bin:/usr/bin", *(f"--env={x}" for x in variables), container)
        self._buildah("commit", "--rm", container, BASE)
        return BASE

    @cached_property
    def fleet(self):
        """The Dockerfile, built from this working tree."""
        self._buildah("build", "--isolation=chroot", "--pull-never", f"--build-arg=BASE={self.base}", "-t=fleet", ROOT)
        return "localhost/fleet"

    def archive(self, image, name):
        file = self._folder / name.replace("/", "-").replace(":", "-")
        if not file.exists():
            self._buildah("push", image, f"docker-archive:{file}:{name}")
        return file

    def _bootstrap(self):
        partial = self._root_archive.with_name("partial.tar")
        packages = "--include=python3,python3-pip,git,redis-server"
        unread = "--dpkgopt=path-exclude=/usr/share/{}/*"
        _run("mmdebstrap", "--variant=essential", packages, *map(unread.format, ("doc", "locale")), "bookworm", partial)
        partial.rename(self._root_archive)

    def _buildah(self, *arguments):
        storage = ("--root", self._folder / "root", "--runroot", self._folder / "run", "--storage-driver", "vfs")
        return _run("buildah", *storage, *arguments)


def _run(program, *arguments):
    path = shutil.which(program) or pytest.fail(f"These tests need {program}: `apt-get install {program}`.")
    done = subprocess.run([path, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.strip()

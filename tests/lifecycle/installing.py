"""Builds this working tree, uncommitted changes included, and installs it away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
_UV = shutil.which("uv", path=CHECKOUT / ".tools" / "bin") or "uv"
_NOT_SOURCE = shutil.ignore_patterns(".git", ".venv", ".tools", ".hypothesis", ".*_cache", "__pycache__", "dist")
# A git hook's variables would point git at the checkout, and PYTHONPATH could lend the installation its files.
_ENV = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHONPATH"))}


class Installation:
    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        command, pipe = [self.prefix / "bin" / "fleetctl", *arguments], subprocess.PIPE
        return subprocess.Popen(command, cwd=self.prefix, env=_ENV, stdout=pipe, stderr=pipe, text=True)

    def fleetctl(self, *arguments: str | Path) -> str:
        return _run(self.prefix / "bin" / "fleetctl", *arguments, cwd=self.prefix)

    def files(self) -> dict[str, bytes]:
        (package,) = self.prefix.glob("lib/*/site-packages/fleet")
        found = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return {str(path.relative_to(package)): path.read_bytes() for path in found}


class Source:
    """A git repository of its own, with a copy of the working tree."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._tree = folder, folder / "source"
        shutil.copytree(CHECKOUT, self._tree, ignore=_NOT_SOURCE)
        settings = ("user.name=test", "user.email=test@example.com", "commit.gpgsign=false", "core.hooksPath=")
        for command in (["init"], ["add", "--all"], ["commit", "--message=Copy"]):
            _run("git", *(word for each in settings for word in ("-c", each)), *command, cwd=self._tree)
        # Constraints install nothing, so a dependency that is not declared is still missing.
        self._locked = folder / "locked.txt"
        export = ("export", "--frozen", "--all-extras", "--no-dev", "--no-emit-project", "--no-hashes")
        self._locked.write_text(_run(_UV, *export, cwd=self._tree))

    def install_wheel(self) -> Installation:
        """uv builds the wheel from the sdist, which so has to be whole too."""
        _run(_UV, "build", "--python", sys.executable, "--out-dir", self._folder / "dist", cwd=self._tree)
        (wheel,) = (self._folder / "dist").glob("*.whl")
        return self._install("from-wheel", wheel.as_uri())

    def install_from_git(self) -> Installation:
        return self._install("from-git", f"git+{self._tree.as_uri()}")

    def _install(self, name: str, url: str) -> Installation:
        prefix, requirement = self._folder / name, f"fleet-placement[sandbox] @ {url}"
        _run(_UV, "venv", "--python", sys.executable, prefix, cwd=self._folder)
        _run(_UV, "pip", "install", "--python", prefix, "--constraints", self._locked, requirement, cwd=self._folder)
        return Installation(prefix)


def _run(*command: str | Path, cwd: Path) -> str:
    env = {"UV_SYSTEM_CERTS": "1"} | _ENV
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout

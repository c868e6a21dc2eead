"""The images that every real node has. Each is one layer with a static busybox, so no registry is needed."""

import hashlib
import io
import json
import platform
import subprocess
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

PAUSE = "docker.io/sandbox/pause:1"
WEB_PORT = 8080
# Process 1 of a container gets no signal that it has no handler for.
_UNTIL_TERMINATED = "trap 'exit 0' TERM; {} & wait"
_SERVE = f"echo 'Serving on port {WEB_PORT}'; httpd -f -v -p {WEB_PORT} -h /www"


class _Image(NamedTuple):
    command: str
    files: Mapping[str, bytes]


def _web(tag: str) -> _Image:
    return _Image(_SERVE, {"www/index.html": f"sandbox/web:{tag}\n".encode(), "www/healthz": b"ok\n"})


_IMAGES = {
    PAUSE: _Image("sleep inf", {}),
    **{f"docker.io/sandbox/web:{tag}": _web(tag) for tag in ("1", "2", "3")},
    "docker.io/sandbox/web:broken": _Image(_SERVE, {"www/.keep": b""}),
    "docker.io/sandbox/web:errors": _Image(_SERVE, {"www/healthz": b"ok\n"}),
}


def built_in_images(busybox: str) -> bytes:
    """An archive in the format of `docker save`."""
    applets = subprocess.check_output([busybox, "--list"], text=True).split()
    base = _tar({"bin/busybox": Path(busybox).read_bytes()}, {f"bin/{x}": "busybox" for x in applets if x != "busybox"})
    files, manifest = {_file_name(base): base}, []
    for name, image in _IMAGES.items():
        layers = [base, _tar(image.files, {})] if image.files else [base]
        config = json.dumps(_config(image, layers)).encode()
        files |= {_file_name(each): each for each in (*layers, config)}
        manifest.append({"Config": _file_name(config), "RepoTags": [name], "Layers": [*map(_file_name, layers)]})
    return _tar(files | {"manifest.json": json.dumps(manifest).encode()}, {})


def _config(image: _Image, layers: list[bytes]) -> dict[str, object]:
    command = ["/bin/sh", "-c", _UNTIL_TERMINATED.format(image.command)]
    return {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine()),
        "os": "linux",
        "config": {"Cmd": command, "Env": ["PATH=/bin"], "User": "65532:65532"},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{_file_name(each)}" for each in layers]},
    }


def _file_name(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _tar(files: Mapping[str, bytes], links: Mapping[str, str]) -> bytes:
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
        for name, target in links.items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
    return buffer.getvalue()

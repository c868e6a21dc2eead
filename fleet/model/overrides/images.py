"""Rewrites the images of every pod template. Pure."""

from fleet.api.meta import Json
from fleet.api.pods import containers_of


def rewrite_images(obj: Json, rewrites: list[Json]) -> None:
    for container in containers_of(obj):
        container["image"] = _rewritten(container["image"], rewrites)


def _rewritten(image: str, rewrites: list[Json]) -> str:
    for rewrite in rewrites:
        for spelling in (_in_full(image), image):
            if spelling.startswith(rewrite["from"]):
                return str(rewrite["to"]) + spelling.removeprefix(rewrite["from"])
    return image


def _in_full(image: str) -> str:
    """As a container runtime reads it: `nginx` is `docker.io/library/nginx`."""
    name = image.removeprefix("docker.io/")
    first, slash, _ = name.partition("/")
    if not slash:
        return f"docker.io/library/{name}"
    return image if "." in first or ":" in first or first == "localhost" else f"docker.io/{name}"

"""Merges kubeconfig files and picks one context. The first file that has a name gives that whole entry."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fleet.runtime.kubeconfig.fields import Fields, Unusable


class Context(NamedTuple):
    name: str
    namespace: str
    cluster: Fields
    user: Fields


def choose_context(paths: Sequence[Path], wanted: str | None) -> Context:
    files = [_read(path, "the file" if len(paths) == 1 else str(path)) for path in paths]
    name = wanted or next(filter(None, (file.text("current-context") for file in files)), "")
    if not name:
        raise Unusable("it has no current context", "choose one with --context or `kubectl config use-context`")
    context = _entry(files, "context", name)
    if not context.has("cluster"):
        raise Unusable(f"{context.owner} names no cluster")
    cluster = _entry(files, "cluster", context.text("cluster"))
    # A context for `kubectl proxy` needs no user.
    user = _entry(files, "user", context.text("user")) if context.has("user") else Fields({}, "the user", Path())
    return Context(name, context.text("namespace") or "default", cluster, user)


def _read(path: Path, owner: str) -> Fields:
    try:
        # Links are not followed: a relative path starts beside the link, as it does for kubectl.
        return Fields.parse(path.read_bytes(), owner, path.absolute().parent)
    except OSError as error:
        raise Unusable(f"{owner} cannot be read ({error.strerror})", "check its path and permissions") from None


def _entry(files: Sequence[Fields], kind: str, name: str) -> Fields:
    for file in files:
        found = [each for each in file.sections(f"{kind}s") if each.text("name") == name]
        if len(found) > 1:
            raise Unusable(f"{file.owner} has more than one {kind} named {name!r}", "rename or remove the others")
        if found:
            return found[0].section(kind, f"the {kind} {name!r}")
    raise Unusable(f"it has no {kind} named {name!r}")

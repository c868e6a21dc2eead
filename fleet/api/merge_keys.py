"""How the lists of an object merge."""

from collections.abc import Callable

Path = tuple[str, ...]
"""Field names from the root of an object. Elements of a list have the list's path."""
MergeKeys = Callable[[Path], tuple[str, ...] | None]
"""The fields that identify a list's elements. With none it is a set of strings, and with None it is replaced whole."""

_BY_NAME = ("containers", "initContainers", "ephemeralContainers", "volumes", "env", "schedulingGates")
_ALSO_BY_NAME = ("resourceClaims", "webhooks", "matchConditions", "variables", "drivers", "secrets")
_BY_END_OF_PATH: dict[Path, tuple[str, ...]] = {
    **{(field,): ("name",) for field in _BY_NAME + _ALSO_BY_NAME},
    ("spec", "imagePullSecrets"): ("name",),
    ("volumeMounts",): ("mountPath",),
    ("volumeDevices",): ("devicePath",),
    ("hostAliases",): ("ip",),
    ("topologySpreadConstraints",): ("topologyKey", "whenUnsatisfiable"),
    ("containers", "ports"): ("containerPort", "protocol"),
    ("initContainers", "ports"): ("containerPort", "protocol"),
    ("spec", "ports"): ("port", "protocol"),
    ("metadata", "finalizers"): (),
}


def usual_keys(path: Path) -> tuple[str, ...] | None:
    """Those of Kubernetes' own kinds, for where there is no member to ask: in overrides and in plans."""
    return _BY_END_OF_PATH.get(path[-2:], _BY_END_OF_PATH.get(path[-1:]))


def finalizers_only(path: Path) -> tuple[str, ...] | None:
    return () if path == ("metadata", "finalizers") else None

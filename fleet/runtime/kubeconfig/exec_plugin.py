"""Asks an exec plugin for credentials, by the protocol of client-go."""

import base64
import os
import shutil
from contextlib import suppress
from datetime import datetime

import orjson

from fleet.api.meta import Json
from fleet.runtime.kubeconfig.child import run_child
from fleet.runtime.kubeconfig.cluster import Cluster
from fleet.runtime.kubeconfig.fields import Fields, Unusable
from fleet.runtime.kubeconfig.identity import Identity

_GROUP = "client.authentication.k8s.io"
_V1, _V1BETA1 = f"{_GROUP}/v1", f"{_GROUP}/v1beta1"
_TIME_LIMIT_SECONDS = 60.0
_RUN_IT = "run it by hand to see why"


async def ask_plugin(plugin: Fields, cluster: Cluster) -> Identity:
    version = plugin.text("apiVersion")
    if version not in (_V1, _V1BETA1):
        raise Unusable(f"the `apiVersion` in {plugin.owner} is not supported", f"use {_V1} or {_V1BETA1}")
    interactive = _is_interactive(plugin)
    spec: Json = {"cluster": _cluster_info(cluster)} if plugin.flag("provideClusterInfo") else {}
    request = {"kind": "ExecCredential", "apiVersion": version, "spec": spec | {"interactive": interactive}}
    environment = {**os.environ, **{each.text("name"): each.text("value") for each in plugin.sections("env")}}
    command = [_program(plugin), *plugin.texts("args")]
    # Arguments and variables may hold a secret, so errors name the program alone.
    name = f"its credential plugin {os.path.split(command[0])[1]}"
    try:
        environment["KUBERNETES_EXEC_INFO"] = orjson.dumps(request, option=orjson.OPT_NON_STR_KEYS).decode()
        limit = None if interactive else _TIME_LIMIT_SECONDS
        code, output = await run_child(command, environment, with_stdin=interactive, seconds=limit)
    except TimeoutError:
        raise Unusable(f"{name} gave no answer in {_TIME_LIMIT_SECONDS:g} s", _RUN_IT) from None
    except OverflowError:
        raise Unusable(f"{name} printed far more than a credential", _RUN_IT) from None
    except (OSError, ValueError, TypeError) as error:
        reason = getattr(error, "strerror", "an argument, a variable or an extension is not valid")
        raise Unusable(f"{name} cannot be started ({reason})") from None
    if code:
        raise Unusable(f"{name} exited with {code}", "see what it printed, or run it by hand")
    try:
        return _identity(Fields.parse(output, "the answer", plugin.folder), version)
    except Unusable as error:
        raise Unusable(f"{name} gave no usable credential ({error.cause})", _RUN_IT) from None


def _is_interactive(plugin: Fields) -> bool:
    mode = plugin.text("interactiveMode") or ("IfAvailable" if plugin.text("apiVersion") == _V1BETA1 else "")
    if mode not in ("Never", "IfAvailable", "Always"):
        raise Unusable(f"{plugin.owner} has no valid `interactiveMode`", "set it to Never, IfAvailable or Always")
    if mode == "Always" and not os.isatty(0):
        raise Unusable("its credential plugin is interactive and stdin is not a terminal", "run this in a terminal")
    return mode != "Never" and os.isatty(0)


def _program(plugin: Fields) -> str:
    """A bare name is looked up on our own PATH, not on one that the plugin's `env` sets."""
    command = plugin.text("command")
    if not command:
        raise Unusable(f"{plugin.owner} has no `command`")
    if program := shutil.which(plugin.folder / command if os.sep in command else command):
        return str(program)
    hint = " ".join(plugin.text("installHint").split()).rstrip(".")
    # A command that wrongly includes its arguments may hold a secret.
    shown = command.partition(" ")[0] + (" ..." if " " in command else "")
    raise Unusable(
        f"its credential plugin {shown} is missing or not executable", f"install it: {hint}" if hint else "install it"
    )


def _cluster_info(cluster: Cluster) -> Json:
    entry = cluster.entry
    info = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure,
        "certificate-authority-data": base64.b64encode(cluster.authority or b"").decode(),
        "proxy-url": entry.text("proxy-url"),
        "disable-compression": entry.flag("disable-compression"),
    }
    extensions = {each.text("name"): each.values.get("extension") for each in entry.sections("extensions")}
    return {key: value for key, value in info.items() if value} | {"config": extensions.get(f"{_GROUP}/exec")}


def _identity(answer: Fields, version: str) -> Identity:
    if answer.text("apiVersion") != version or answer.text("kind") not in ("", "ExecCredential"):
        raise Unusable(f"the answer is not an ExecCredential of {version}")
    status = answer.section("status")
    certificate, key = status.text("clientCertificateData").encode(), status.text("clientKeyData").encode()
    identity = Identity(status.text("token").strip(), certificate, key, _expiry(status.text("expirationTimestamp")))
    if not identity.token and not identity.certificate:
        raise Unusable("the answer has neither a token nor a client certificate")
    return identity


def _expiry(timestamp: str) -> float | None:
    if not timestamp:
        return None
    with suppress(ValueError):
        if (time := datetime.fromisoformat(timestamp)).tzinfo:
            # Go writes the year 1 for a time that was never set.
            return time.timestamp() if time.year > 1 else None
    raise Unusable("its `expirationTimestamp` is not an RFC 3339 time")

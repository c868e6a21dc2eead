"""Kubeconfigs and exec plugins that show only what matters to a test."""

import json

import yaml

SERVER = "https://127.0.0.1:1"
V1 = "client.authentication.k8s.io/v1"


def config(user=None, cluster=None, **fields):
    body = {
        "current-context": "one",
        "contexts": [
            {"name": "one", "context": {"cluster": "c", "user": "u"}},
            {"name": "two", "context": {"cluster": "c", "user": "v", "namespace": "team"}},
        ],
        "clusters": [{"name": "c", "cluster": {"server": SERVER + "/"} | (cluster or {})}],
        "users": [{"name": "u", "user": user or {"token": "hunter2"}}, {"name": "v", "user": {"token": "other"}}],
    }
    return yaml.safe_dump(body | fields)


def answer(**status):
    return json.dumps({"apiVersion": V1, "kind": "ExecCredential", "status": status or {"token": "from-plugin"}})


def plugin(script="", prints=None, **fields):
    """A user whose plugin runs the shell commands in `script` and then prints an answer."""
    args = ["-c", f'{script}\nprintf %s "$1"', "plugin", answer() if prints is None else prints]
    return {"exec": {"apiVersion": V1, "interactiveMode": "Never", "command": "sh", "args": args} | fields}

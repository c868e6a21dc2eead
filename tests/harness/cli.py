"""Runs fleetctl as a user would."""

import os
import subprocess
import sys
from pathlib import Path

FLEETCTL = Path(sys.executable).with_name("fleetctl")


def fleetctl(*arguments, env=None, timeout=200):
    return subprocess.run(
        [FLEETCTL, *map(str, arguments)],
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        check=False,
        timeout=timeout,
    )


def fleetctl_serving(command, kubeconfig, *flags):
    """`fleetctl hub` or `fleetctl member`, for a test that expects it to give up."""
    own = ["--name", "nobody", "--hub-kubeconfig", kubeconfig] if command == "member" else []
    quiet = ["--metrics-bind-address=0", "--health-probe-bind-address=0", "--leader-elect=false"]
    return fleetctl(command, "--kubeconfig", kubeconfig, *own, *quiet, *flags, timeout=30)


def assert_explained(result, *words):
    """It failed, and its last line is the only complaint: one sentence with these words."""
    __tracebackhide__ = True
    assert result.returncode == 1, result.stderr
    assert "Traceback" not in result.stderr
    assert "Fleet did not expect" not in result.stderr
    assert result.stderr.count("error: ") == 1, result.stderr
    sentence = result.stderr.splitlines()[-1]
    assert sentence.startswith("error: ")
    for word in words:
        assert str(word) in sentence

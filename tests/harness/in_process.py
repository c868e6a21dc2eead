"""Runs fleetctl inside the test's process, which saves the second that a new one takes to start."""

import io
import json
import subprocess
from contextlib import redirect_stderr, redirect_stdout

from fleet.cli.main import main


def invoke(*arguments):
    """Returns what `fleetctl` of the harness does. Not for two threads at once, as it swaps the standard streams."""
    stdout, stderr, code = io.StringIO(), io.StringIO(), 0
    with redirect_stdout(stdout), redirect_stderr(stderr):
        try:
            main([str(each) for each in arguments])
        except SystemExit as stop:
            code = stop.code or 0
    return subprocess.CompletedProcess(arguments, code, stdout.getvalue(), stderr.getvalue())


def against(kubeconfig):
    """`invoke` for one cluster. Its `must` requires success, and so does `json`, which asks for JSON and parses it."""

    def run(*arguments):
        return invoke(*arguments, "--kubeconfig", kubeconfig)

    def must(*arguments):
        result = run(*arguments)
        assert result.returncode == 0, result.stderr
        return result

    def run_for_json(*arguments):
        return json.loads(must(*arguments, "-o", "json").stdout)

    run.must, run.json = must, run_for_json
    return run

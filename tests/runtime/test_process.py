import json
import subprocess
import sys

PROGRAM = """
from contextlib import suppress
from fleet.runtime.process import serve

async def main():
    raise KeyError("lost")

with suppress(KeyError):
    serve(main)
"""


def test_a_crash_leaves_its_traceback_in_the_log():
    logged = json.loads(subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, check=True).stderr)
    assert logged["event"] == "Crashed"
    assert logged["exception"].endswith("KeyError: 'lost'")

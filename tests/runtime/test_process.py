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


LOOP_ERRORS = """
import asyncio
from fleet.runtime.process import serve

async def main():
    loop = asyncio.get_running_loop()
    server = await loop.create_server(asyncio.Protocol, "127.0.0.1", 0)
    transport, _ = await loop.create_connection(asyncio.Protocol, *server.sockets[0].getsockname())
    transport.abort()
    await asyncio.sleep(0)
    try:
        transport.write(b"late")
    except RuntimeError as late:
        for error in (late, RuntimeError("something else")):
            loop.call_exception_handler({"message": "Fatal error", "exception": error, "transport": transport})

serve(main)
"""


def test_of_the_loops_errors_only_a_write_to_a_closed_connection_is_kept_quiet():
    result = subprocess.run([sys.executable, "-c", LOOP_ERRORS], capture_output=True, text=True, check=True)
    assert "something else" in result.stderr
    assert "the handler is closed" not in result.stderr

"""Carries connections between the machine's loopback and a node's network, which no interface joins.

A socket stays in the network that it was made in, whichever process holds it. So each side listens on sockets that
the other has made, and connects onward on its own side.
"""

import asyncio
from contextlib import suppress

_ESTABLISHED, _UNREACHABLE = b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n"


async def to_loopback(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """On the machine: hands a connection to the API server that has the port which it came in on."""
    with suppress(OSError):
        far = await asyncio.open_connection("127.0.0.1", writer.get_extra_info("sockname")[1])
        await _splice(reader, writer, *far)
    writer.close()


async def answer_connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """On the node: an API server asks with HTTP CONNECT for the kubelet, a pod or a Service."""
    with suppress(OSError, ValueError, IndexError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        host, _, port = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode().rpartition(":")
        try:
            far = await asyncio.wait_for(asyncio.open_connection(host, int(port)), 10)
        except OSError:
            writer.write(_UNREACHABLE)
        else:
            writer.write(_ESTABLISHED)
            await _splice(reader, writer, *far)
    writer.close()


async def _splice(
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
    far_reader: asyncio.StreamReader,
    far_writer: asyncio.StreamWriter,
) -> None:
    await asyncio.gather(_pour(reader, far_writer), _pour(far_reader, writer))
    far_writer.close()


async def _pour(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    try:
        while chunk := await source.read(1 << 16):
            sink.write(chunk)
            await sink.drain()
        sink.write_eof()
    except (OSError, RuntimeError):  # uvloop raises the second for a connection that is closed already.
        sink.close()

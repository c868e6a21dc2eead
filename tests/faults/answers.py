"""Faults for `Proxy.inject`. Each takes a Call, and returns the answer or cuts the connection."""

import asyncio
import json
import threading

from aiohttp import web

from tests.faults.proxy import Dropped


def _status(code):
    return {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": f"Injected {code}"}


def refuse(code, retry_after=None):
    """The request never reaches the server."""

    async def fault(_):
        headers = {"Retry-After": str(retry_after)} if retry_after else {}
        return web.json_response(_status(code), status=code, headers=headers)

    return fault


def land_then_fail(code):
    """As when a gateway times out on a write that goes through."""

    async def fault(call):
        await call.forward()
        return await refuse(code)(call)

    return fault


def delay(seconds):
    async def fault(call):
        await asyncio.sleep(seconds)
        return await call.forward()

    return fault


async def lose_request(_):
    raise Dropped


async def lose_response(call):
    await call.forward()
    raise Dropped


async def hang(_):
    await asyncio.Future()


async def expire(_):
    """A watch's answer once its resource version has been compacted away."""
    return web.Response(text=json.dumps({"type": "ERROR", "object": _status(410)}) + "\n")


def stale_discovery(group):
    """For `/apis`: what the server says when the server behind one group does not answer."""

    async def fault(call):
        answer = await call.forward()
        found = json.loads(answer.body)
        for each in found.get("items", ()):
            if each["metadata"].get("name") == group:
                each["versions"] = [{"version": v["version"], "freshness": "Stale"} for v in each["versions"]]
        return web.json_response(found, status=answer.status)

    return fault


def undiscovered(group):
    """For `/apis`: what a server that has just started says of a group of custom kinds."""

    async def fault(call):
        answer = await call.forward()
        found = json.loads(answer.body)
        found["items"] = [each for each in found["items"] if each["metadata"].get("name") != group]
        return web.json_response(found, status=answer.status)

    return fault


def until_listed():
    """A condition that matches each kind's watches until that kind has been listed again."""
    watched, listed = set(), set()

    def matches(call):
        if call.is_watch:
            watched.add(call.path)
        elif call.method == "GET" and call.path in watched:
            listed.add(call.path)
        return call.is_watch and call.path not in listed

    return matches


class OneWrite:
    """Lets one write land, and answers neither it nor any later one: the writer is as good as dead from then on."""

    def __init__(self):
        self.landed = None
        self._used = False

    async def __call__(self, call):
        if not self._used:
            self._used = True
            try:
                await call.forward()
            finally:  # A request that a killed writer left on the wire is cancelled, and must not jam the trap.
                self.landed = call
        await hang(call)


class Held:
    """Keeps requests on their way until `release`."""

    def __init__(self):
        self.answers = []
        self._released = threading.Event()

    def release(self):
        self._released.set()

    async def __call__(self, call):
        while not self._released.is_set():
            await asyncio.sleep(0.02)
        answer = await call.forward()
        self.answers.append(answer.status)
        return answer

"""Keeps other users of this machine, and other sites in the user's browser, away from the dashboard."""

import secrets

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    # With Trusted Types and no policy, the browser refuses to parse any string as HTML.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(token: str) -> Middleware:
    """The token is the first step of every path. A cookie would be sent to every other port of this machine."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        # Any port will do, so that the page works through a forwarded one.
        name, _, port = host.partition(":")
        if name not in _LOOPBACK_NAMES or (port and not port.isdigit()):
            raise web.HTTPForbidden(text="The dashboard answers only to 127.0.0.1 and localhost.")
        needs_origin = request.method not in ("GET", "HEAD") or "Upgrade" in request.headers
        if origin != f"http://{host}" and (origin is not None or needs_origin):
            raise web.HTTPForbidden(text="The dashboard answers only to its own page.")
        offered = request.raw_path.removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(offered.encode(errors="replace"), token.encode()):
            raise web.HTTPForbidden(text="Open the whole address that `fleetctl dashboard` printed, with its token.")
        return await handler(request)

    return check


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)

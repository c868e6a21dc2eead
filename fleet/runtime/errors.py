"""What can go wrong with a request, sorted by what the caller should do about it."""

import orjson

from fleet.api.errors import FleetError
from fleet.api.meta import Json


class RequestFailed(FleetError):
    """Base of every failure to get an answer, or a good answer, from an API server."""


class Unreachable(RequestFailed):
    """No answer. A write may or may not have landed."""


class WriteFenced(RequestFailed):
    """The write was not sent, because this process is not the leader."""


class ApiError(RequestFailed):
    def __init__(self, code: int, message: str, details: Json | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details or {}


class Unauthorized(ApiError):
    pass


class Forbidden(ApiError):
    pass


class NotFound(ApiError):
    pass


class Conflict(ApiError):
    """The object is not as the writer last saw it."""


class AlreadyExists(Conflict):
    pass


class Gone(ApiError):
    """The resource version is of no more use: list again."""


class Invalid(ApiError):
    """The same request will be refused again."""


class Throttled(ApiError):
    retry_after = 1.0


class ServerError(ApiError):
    """A write may or may not have landed."""


_BY_CODE = {400: Invalid, 401: Unauthorized, 403: Forbidden, 404: NotFound, 409: Conflict, 410: Gone}
_BY_CODE |= {413: Invalid, 422: Invalid, 429: Throttled}


def error_from_status(status: Json, code: int = 500) -> ApiError:
    code = status.get("code") or code
    message, details = status.get("message") or f"HTTP {code}", status.get("details") or {}
    if status.get("reason") == "AlreadyExists":
        return AlreadyExists(code, message, details)
    if any(cause.get("reason") == "ResourceVersionTooLarge" for cause in details.get("causes") or ()):
        return Gone(code, message, details)
    return _BY_CODE.get(code, ServerError if code >= 500 else ApiError)(code, message, details)


def error_from_response(code: int, body: bytes, retry_after: str | None) -> ApiError:
    try:
        status = orjson.loads(body)
    except orjson.JSONDecodeError:
        status = None
    if not isinstance(status, dict) or status.get("kind") != "Status":
        status = {"message": f"HTTP {code}: {body[:200].decode(errors='replace').strip()}"}
    error = error_from_status(status, code)
    if isinstance(error, Throttled) and retry_after and retry_after.isdigit():
        error.retry_after = min(float(retry_after), 30.0)
    return error

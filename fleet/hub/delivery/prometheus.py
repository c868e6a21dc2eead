"""Asks a Prometheus for one value."""

import base64
import math
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import aiohttp
import orjson

from fleet.api.errors import FleetError
from fleet.api.meta import Json
from fleet.api.times import format_duration, parse_duration

_MAX_ANSWER_BYTES = 1_000_000
_MAX_QUOTED = 200


class NoValue(FleetError):
    """The query has no single number as its result."""


class NoAnswer(NoValue):
    """Another query would fare no better."""


@dataclass(frozen=True)
class Prometheus:
    url: str
    timeout: float
    authorization: str = field(default="", repr=False)
    tls: ssl.SSLContext | bool = True
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """A server may repeat them in an error."""

    @classmethod
    def of(cls, spec: Json, secret: Mapping[str, str]) -> Self:
        """`secret` is the decoded data of the provider's Secret, if it names one."""
        token, user, password = (secret.get(key, "").strip() for key in ("token", "username", "password"))
        basic = base64.b64encode(f"{user}:{password}".encode()).decode() if user else ""
        if "secretRef" in spec and not (token or user or "ca.crt" in secret):
            raise NoAnswer("the provider's Secret has none of the keys token, username and ca.crt")
        if not (token.isascii() and token.isprintable()):
            raise NoAnswer("the token in the provider's Secret is not one line of plain text")
        try:
            tls = ssl.create_default_context(cadata=secret["ca.crt"]) if "ca.crt" in secret else True
        except (ssl.SSLError, TypeError, ValueError):
            raise NoAnswer("the ca.crt in the provider's Secret is not a certificate in PEM") from None
        authorization = f"Bearer {token}" if token else basic and f"Basic {basic}"
        timeout = parse_duration(spec.get("timeout", "10s"))
        return cls(spec["url"].rstrip("/"), timeout, authorization, tls, tuple(filter(None, (token, basic, password))))

    async def value_of(self, query: str, session: aiohttp.ClientSession) -> float:
        status, body = await self._ask(query, session)
        try:
            answer = orjson.loads(body)
        except orjson.JSONDecodeError:
            answer = None
        match status, answer:
            case 200, {"status": "success", "data": {"resultType": str(type_), "result": list(result)}}:
                return _single_value(type_, result)
            case 400 | 422, {"error": error}:
                raise NoAnswer(f"Prometheus refuses the query: {self._quoted(error)}")
            case 401 | 403, _:
                raise NoAnswer(f"Prometheus refuses the provider's credentials (HTTP {status})")
        raise NoAnswer(f"the provider's url gives no answer of Prometheus's query API (HTTP {status})")

    async def _ask(self, query: str, session: aiohttp.ClientSession) -> tuple[int, bytes]:
        try:
            async with session.post(
                f"{self.url}/api/v1/query",
                data={"query": query},
                headers={"Authorization": self.authorization} if self.authorization else None,
                ssl=self.tls,
                allow_redirects=False,  # Only an administrator chooses where the hub connects.
                timeout=aiohttp.ClientTimeout(total=self.timeout),
            ) as response:
                body = bytearray()
                async for chunk in response.content.iter_chunked(65536):
                    if len(body := body + chunk) > _MAX_ANSWER_BYTES:
                        raise NoAnswer("the answer is larger than 1 MB; make the query return one value")
                return response.status, bytes(body)
        except TimeoutError:
            raise NoAnswer(f"Prometheus did not answer within {format_duration(self.timeout)}") from None
        except (aiohttp.ClientError, ValueError) as error:
            raise NoAnswer(f"Prometheus cannot be reached: {self._quoted(error)}") from None

    def _quoted(self, value: object) -> str:
        text = str(value)
        for secret in self.secrets:
            text = text.replace(secret, "(secret)")
        return text[:_MAX_QUOTED]


def _single_value(type_: str, result: list[Any]) -> float:
    match type_, result:
        case ("scalar", [_, str(text)]) | ("vector", [{"value": [_, str(text)]}]):
            try:
                value = float(text)
            except ValueError:
                value = math.nan
            if not math.isfinite(value):
                raise NoValue(f"the result is {'NaN' if math.isnan(value) else 'infinite'}")
            return value
        case "vector", []:
            raise NoValue("the result is empty")
        case "vector", [_, _, *_]:
            raise NoValue(f"the result has {len(result)} series; sum them, or take their max")
    raise NoValue("the result is not a number; use an instant query with one value")

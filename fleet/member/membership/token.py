"""Renews the agent's token for the hub, if `fleetctl join` issued it."""

import asyncio
from contextlib import suppress

import structlog

from fleet.api import tokens
from fleet.api.errors import FleetError
from fleet.api.kinds import SECRET, SERVICE_ACCOUNT
from fleet.api.secrets import encoded
from fleet.api.times import format_time
from fleet.api.tokens import RENEWED, Claims
from fleet.runtime.client import Client, path_of
from fleet.runtime.errors import RequestFailed

log = structlog.get_logger()

_LOOK_SECONDS, _RETRY_SECONDS = 60.0, 10.0


class TokenKeeper:
    def __init__(self, member: Client, name: str, renew_after: float) -> None:
        """`renew_after` is the longest that a token is used."""
        self._member, self._name, self._renew_after = member, name, renew_after
        self._first = self._newest = ""

    async def newest(self, first: str) -> str:
        """The token to use in place of the kubeconfig's."""
        if self._claims_of(first) is None:
            return first
        if first != self._first:
            self._first = self._newest = first
        with suppress(RequestFailed):  # The last one that was read is the best there is.
            self._newest = tokens.newest_token(first, await self._member.find(SECRET, RENEWED))
        if (claims := Claims.of(self._newest)) and claims.expires <= self._member.server_time():
            raise FleetError(
                f"The token for the hub expired at {format_time(claims.expires)}. All objects stay as they are; "
                f"run `fleetctl join {self._name}` to issue another."
            )
        return self._newest

    async def run(self, hub: Client) -> None:
        while True:
            wait = _LOOK_SECONDS
            try:
                if claims := self._claims_of(hub.credentials.token or ""):
                    wait = claims.issued + min(claims.lifetime / 2, self._renew_after) - hub.server_time()
                    if wait <= 0:
                        await self._renew(hub, claims)
            except FleetError as error:
                log.warning("Cannot renew the token for the hub", error=str(error))
                wait = min(_RETRY_SECONDS, self._renew_after)
            await asyncio.sleep(min(max(wait, 1.0), _LOOK_SECONDS))

    async def _renew(self, hub: Client, claims: Claims) -> None:
        first, path = self._first, path_of(SERVICE_ACCOUNT, *claims.account, "token")
        lifetime = (Claims.of(first) or claims).lifetime
        token = (await hub.request("POST", path, tokens.token_request(lifetime)))["status"]["token"]
        # It is used only once it has been read back from here, so a restart at any moment finds one that works.
        data = {"token": encoded(token), "origin": encoded(tokens.origin_of(first))}
        await self._member.apply(SECRET, SECRET.new(RENEWED, data=data), force=True)
        await hub.reload_credentials()
        log.info("Renewed the token for the hub")

    def _claims_of(self, token: str) -> Claims | None:
        claims = Claims.of(token)
        return claims if claims and claims.account == tokens.agent_account(self._name) else None

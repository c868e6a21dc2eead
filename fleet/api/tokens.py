"""What a ServiceAccount's token says of itself. Only the API server can tell whether that is true."""

from typing import NamedTuple, Self

import jwt

from fleet.api import names
from fleet.api.canonical import fingerprint
from fleet.api.meta import Json, Key
from fleet.api.secrets import decoded

RENEWED = Key(names.FLEET_NAMESPACE, "fleet-hub-token")
"""The Secret in which an agent keeps its renewed token. A GitOps tool may own the one with the kubeconfig."""
DEFAULT_TTL = 30 * 86400


def agent_account(member: str) -> Key:
    """Who a member's agent is on the hub."""
    return Key(names.FLEET_NAMESPACE, f"{member}-agent")


class Claims(NamedTuple):
    account: Key
    account_uid: str
    issued: float
    expires: float

    @classmethod
    def of(cls, token: str) -> Self | None:
        """None for any other token, and for one that never expires."""
        try:
            claims = jwt.decode(token, options={"verify_signature": False})
            namespace, account = (claims["kubernetes.io"][each] for each in ("namespace", "serviceaccount"))
            return cls(Key(namespace, account["name"]), account["uid"], claims["iat"], claims["exp"])
        except (jwt.InvalidTokenError, KeyError, TypeError):
            return None

    @property
    def lifetime(self) -> float:
        return self.expires - self.issued


def token_request(seconds: float) -> Json:
    spec = {"expirationSeconds": int(seconds)}
    return {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": spec}


def origin_of(first_token: str) -> str:
    """Stored with a renewed token, which counts only as long as the kubeconfig has the token that it comes from."""
    return fingerprint(first_token.encode())


def newest_token(first_token: str, renewed: Json | None) -> str:
    return (
        decoded(renewed, "token") if renewed and decoded(renewed, "origin") == origin_of(first_token) else first_token
    )

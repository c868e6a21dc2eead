"""The values in a Secret's data."""

import base64

from fleet.api.meta import Json


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def decoded(secret: Json, key: str) -> str:
    return base64.b64decode((secret.get("data") or {}).get(key, "")).decode(errors="replace")

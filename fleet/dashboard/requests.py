"""What the page may ask of the hub. Each request names what was shown, so it never hits anything newer."""

from typing import Literal, Protocol

from pydantic import BaseModel, ConfigDict

from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key
from fleet.insight import confirming, steering
from fleet.insight.loading import load
from fleet.insight.needs import Scope
from fleet.runtime.client import Client


class Change(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    verb: Literal["pause", "resume", "undo", "retry", "confirm"]
    placement: str
    uid: str
    shown: str = ""
    """The digest of the release, or the token of the removal."""

    @property
    def key(self) -> Key:
        return key_in(self.placement)


class Changer(Protocol):
    async def __call__(self, change: Change) -> str: ...


class Differ(Protocol):
    async def __call__(self, key: Key, revision: int) -> Json: ...


def key_in(text: str) -> Key:
    namespace, _, name = text.rpartition("/")
    return Key(namespace, name)


async def carry_out(client: Client, change: Change) -> str:
    """Returns what to tell the viewer."""
    key = change.key
    if change.verb == "confirm":
        removal = confirming.held_removal(await load(client, lambda _: Scope(*key).placements()), key)
        if (removal.placement.meta.uid, removal.token) != (change.uid, change.shown):
            raise FleetError("What would be removed has changed; look at it again.")
        await confirming.answer(client, removal, keep=False)
        return f"Confirmed the removal of {key}."
    if change.verb in ("pause", "resume"):
        answer = await steering.set_paused(client, key, change.verb == "pause", change.uid)
    elif change.shown:
        answer = await steering.ask(client, key, change.verb, digest=change.shown, uid=change.uid)
    else:
        raise FleetError(f"The latest release of {key} is not known yet.")
    return f"The hub has {'taken up' if answer['answered'] else 'yet to take up'} the {change.verb} of {key}."

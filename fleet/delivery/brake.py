"""What the rules of the brake share. They hold the removals that a typo or a failed fetch could have caused."""

from collections.abc import Iterable

from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.meta import Key
from fleet.api.wording import command
from fleet.delivery.intents import Hold
from fleet.delivery.state import PlacementState
from fleet.model.views.holds import REMOVAL_HELD

_OBJECTS_SHOWN = 200


def token_for(placement: Key, *removed: object) -> str:
    """It depends only on what exists before the change, so that `fleetctl plan` can print it.

    A token may stay in Git for ever, so `removed` also holds something that differs if the same things come back.
    """
    return fingerprint(canonical_json([str(placement), *removed]))[:12]


def is_confirmed(state: PlacementState, token: str) -> bool:
    return state.placement is not None and token in state.placement.confirmed_tokens


def held(state: PlacementState, what: str, token: str, objects: Iterable[str] = ()) -> Hold:
    message = f"{what}. Undo the change to keep it all, or run {command('confirm', *state.key)} to go ahead"
    return Hold(REMOVAL_HELD, message, token=token, objects=tuple(objects)[:_OBJECTS_SHOWN])

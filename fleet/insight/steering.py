"""Pauses, resumes, undoes and retries a placement's rollout. The hub judges each request, and answers in the status."""

import secrets
import time
from functools import partial

from fleet.api import names
from fleet.api.errors import FleetError
from fleet.api.kinds import family_of
from fleet.api.meta import Json, Key
from fleet.api.wording import command
from fleet.insight import needs
from fleet.insight.loading import Live, follow
from fleet.insight.status import identity_of
from fleet.model.editions import latest_edition
from fleet.model.state import FleetState
from fleet.model.views.placement import Placement
from fleet.model.views.rollout import UNDO, Request, of_revision
from fleet.runtime.client import Client

_ANSWER_SECONDS = 10.0


async def set_paused(client: Client, key: Key, paused: bool, uid: str = "") -> Json:
    """With `uid`, no other placement of that name is touched."""
    async with follow(client, lambda _: needs.Scope(*key).placements()) as live:
        placement = _steerable(live, key, uid)
        await _annotate(client, placement, names.PAUSED, str(paused).lower())
        deadline = time.monotonic() + _ANSWER_SECONDS
        while (now := live.fleet.placement(key)).rollout.paused != paused and time.monotonic() < deadline:
            await live.changed(0.5)
        changed = placement.is_paused != paused
        return identity_of(key) | {"paused": paused, "changed": changed, "answered": now.rollout.paused == paused}


async def ask(
    client: Client, key: Key, verb: str, revision: int | None = None, digest: str = "", uid: str = ""
) -> Json:
    """`digest` is of the edition that the asker has in mind, by default the latest. Raises the hub's refusal."""
    async with follow(client, partial(needs.delivery, needs.Scope(*key))) as live:
        placement = _steerable(live, key, uid)
        if (snapshots := family_of(key.namespace).resource_snapshot) in live.unreadable and not digest:
            raise FleetError(
                f"Cannot {verb} {key} without the rights to list {snapshots.plural} and to patch the placement; "
                "ask the hub's administrator for the role edit."
            )
        if not (digest := digest or latest_digest(live.fleet, placement)) and not placement.is_manual:
            raise FleetError(
                f"Cannot {verb} {key}, as its latest revision is not known yet; see {command('status', *key)}."
            )
        request = Request(secrets.token_hex(4), verb, digest, revision)
        await _annotate(client, placement, names.ROLLOUT_REQUEST, request.to_annotation())
        deadline = time.monotonic() + _ANSWER_SECONDS
        while (record := live.fleet.placement(key).rollout).answered != request.id and time.monotonic() < deadline:
            await live.changed(0.5)
    answered = record.answered == request.id
    if answered and record.refusal:
        raise FleetError(f"Cannot {verb} {key}: {record.refusal}.")
    target = record.safe.edition.revision if answered and verb == UNDO and record.safe else None
    return identity_of(key) | {"request": verb, "answered": answered, "toRevision": target, "paused": record.paused}


def latest_digest(fleet: FleetState, placement: Placement) -> str:
    if fleet.is_partial and (revision := fleet.latest_revision(placement.meta.key)):
        return of_revision(revision.index)
    return edition.digest if (edition := latest_edition(fleet, placement)) else ""


def _steerable(live: Live, key: Key, uid: str) -> Placement:
    if (placement := live.fleet.placement(key)).meta.terminating:
        raise FleetError(f"{key} is being deleted, so it has no rollout.")
    if uid not in ("", placement.meta.uid):
        raise FleetError(f"{key} has been deleted and made again; look at it first.")
    return placement


async def _annotate(client: Client, placement: Placement, name: str, value: str) -> None:
    meta = placement.meta
    patch = {"metadata": {"uid": meta.uid, "annotations": {name: value}}}
    await client.patch(family_of(meta.namespace).placement, meta.key, patch)

"""What the commands for staged runs ask of the hub."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress

from fleet.api import kinds, names
from fleet.api.conditions import TRUE, Condition, with_condition, write_conditions
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key, Resource, without_empty
from fleet.api.store import Whole
from fleet.api.wording import command
from fleet.insight.absent import suggestion
from fleet.insight.run_report import report
from fleet.model.views.binding import Binding
from fleet.model.views.placement import Placement
from fleet.model.views.run import INITIALIZE, RUN_UID, STOP, WAITING_EVENT, Approval, Run
from fleet.runtime.client import Client
from fleet.runtime.errors import AlreadyExists, Conflict, Forbidden, Invalid
from fleet.runtime.informer import Informer

_GATHER_SECONDS = 0.1


async def fetch(client: Client, kind: Resource, key: Key) -> Json:
    if not key.name or (obj := await client.find(kind, key)) is None:
        otherwise = "; check the name." if key.namespace else "; check the name, or pass -n for a namespaced one."
        raise FleetError(f"There is no {kind.kind} {key}{await suggestion(client, kind, key) or otherwise}")
    return obj


async def create(client: Client, placement: Key, strategy: str, name: str, revision: int | None, state: str) -> Key:
    family, namespace = kinds.family_of(placement.namespace), placement.namespace
    stored = Placement.of(await fetch(client, family.placement, placement))
    if stored.pipeline:
        retry, undo = (command(f"rollout {verb}", *placement) for verb in ("retry", "undo"))
        raise FleetError(f"The pipeline of {placement} starts its runs; use {retry} or {undo}.")
    if not stored.external:
        raise FleetError(f"The placement {placement} rolls out by itself; set its spec.strategy.type to External.")
    await fetch(client, family.strategy, Key(namespace, strategy))
    if revision is not None:
        await _require_revision(client, placement, revision)
    spec = {
        "placementName": placement.name,
        "stagedRolloutStrategyName": strategy,
        "resourceSnapshotIndex": None if revision is None else str(revision),
        "state": state,
    }
    metadata = {} if name else {"generateName": f"{placement.name[:50].rstrip('.-')}-"}
    try:
        made = await client.create(
            family.run, family.run.new(Key(namespace, name), metadata=metadata, spec=without_empty(spec))
        )
    except AlreadyExists:
        raise FleetError(f"The run {name} exists; choose another --name, or leave it out.") from None
    except Invalid as error:
        if not any(each.get("field") == "metadata.name" for each in error.details.get("causes") or ()):
            raise
        raise FleetError(
            f"A run cannot be named {name!r}; use at most 63 lower-case letters, digits and '-'."
        ) from None
    return Key(namespace, made["metadata"]["name"])


async def _require_revision(client: Client, placement: Key, revision: int) -> None:
    """The hub would only say so through a failed run, which then stays in the list."""
    kind = kinds.family_of(placement.namespace).resource_snapshot
    query = {"labelSelector": f"{names.PARENT_PLACEMENT}={names.label_value(placement.name)}"}
    with suppress(Forbidden):
        pages = client.pages(kind, placement.namespace, query, metadata_only=True)
        kept = {each["metadata"]["labels"].get(names.RESOURCE_INDEX) async for page in pages for each in page["items"]}
        if str(revision) not in kept:
            advice = f"see {command('history', *placement)}, or leave --revision out to release what the hub holds"
            raise FleetError(f"{placement} has no revision {revision}; {advice}.")


async def set_state(client: Client, key: Key, state: str) -> None:
    kind = kinds.family_of(key.namespace).run
    run = Run.of(await fetch(client, kind, key))
    if run.ending:
        how = command("rollout retry", *run.placement) if run.is_automatic else "`fleetctl run start`"
        raise FleetError(f"The run {key} has ended; start a new one with {how}.")
    if (run.state, state) == (INITIALIZE, STOP):
        raise FleetError(f"The run {key} has not been started, so there is nothing to stop.")
    await client.patch(kind, key, {"metadata": {"uid": run.meta.uid}, "spec": {"state": state}})


async def read(client: Client, key: Key) -> Json:
    family = kinds.family_of(key.namespace)
    obj, bindings = await fetch(client, family.run, key), []
    with suppress(Forbidden):  # They only add detail.
        bindings = await client.list_all(family.binding, key.namespace, {"labelSelector": _bindings_of(obj)})
    return report(Run.of(obj), _by_cluster(map(Binding.of, bindings)), await _lack(client, obj))


async def read_all(client: Client, namespace: str) -> list[Json]:
    runs = await client.list_all(kinds.family_of(namespace).run, namespace)
    return [report(Run.of(each), {}) for each in sorted(runs, key=lambda each: each["metadata"]["creationTimestamp"])]


async def follow(client: Client, key: Key) -> AsyncGenerator[Json, None]:
    """Yield a report at each change, and at least once a second. It outlasts a restart of the API server."""
    family, changed = kinds.family_of(key.namespace), asyncio.Event()
    first = await fetch(client, family.run, key)
    runs = Informer(client, family.run, Whole.of, namespace=key.namespace, field_selector=f"metadata.name={key.name}")
    bindings = Informer(client, family.binding, Binding.of, namespace=key.namespace, label_selector=_bindings_of(first))
    runs.on_change(lambda *_: changed.set())
    bindings.on_change(lambda *_: changed.set())
    tasks = [asyncio.create_task(each.run()) for each in (runs, bindings)]
    try:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), 1)
            await asyncio.sleep(_GATHER_SECONDS)
            changed.clear()
            if isinstance(runs.error, Forbidden):
                raise runs.error
            if (run := runs.get(key)) and run.meta.uid == first["metadata"]["uid"]:
                yield report(Run.of(run.body), _by_cluster(bindings.values()), await _lack(client, run.body))
            elif runs.synced.is_set():
                raise FleetError(f"The run {key} was deleted; the clusters stay as it left them.")
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def approve(client: Client, key: Key, stage: str, uid: str = "") -> Json:
    """`key` names a run or an approval request. Only a request that its run is waiting for can be approved.

    With `uid` it names a request, and no other of that name is granted.
    """
    family = kinds.family_of(key.namespace)
    named = None if not uid and await client.find(family.run, key) else await client.find(family.approval, key)
    run = Run.of(await fetch(client, family.run, Key(key.namespace, Approval.of(named).run) if named else key))
    awaited = Key(key.namespace, _awaited_request(run))
    while True:
        request = Approval.of(await fetch(client, family.approval, awaited))
        if uid not in ("", request.meta.uid):
            raise FleetError(f"The run {run.meta.key} now waits for another request; see {_see(run)}.")
        if (named and key != awaited) or stage not in ("", request.stage):
            raise FleetError(
                f"The run {run.meta.key} is waiting for {awaited.name}, of stage {request.stage}, instead."
            )
        if request.meta.annotations.get(RUN_UID, run.meta.uid) != run.meta.uid:
            raise FleetError(f"The request {awaited} is left from an earlier run; try again once the hub replaces it.")
        with suppress(Conflict):
            if not request.granted:
                await _grant(client, family.approval, request)
            return {"request": awaited.name, "run": run.meta.name, "stage": request.stage, "runState": run.state}


def _awaited_request(run: Run) -> str:
    if run.ending:
        raise FleetError(f"The run {run.meta.key} is not waiting for an approval. {run.ending.message}.")
    for stage in run.progress.stages if run.progress else ():
        for task in (*stage.before, *stage.after):
            if task.request and task.conditions and not task.finished:
                return task.request
    raise FleetError(f"The run {run.meta.key} is not waiting for an approval; see {_see(run)}.")


def _see(run: Run) -> str:
    return command("run status", *run.meta.key)


async def _grant(client: Client, kind: Resource, request: Approval) -> None:
    meta, approved = request.meta, Condition("Approved", TRUE, f"{kind.kind}Approved", f"{kind.kind} has been approved")
    conditions = write_conditions(with_condition(request.conditions, approved, meta.generation, time.time()))
    guard = {"uid": meta.uid, "resourceVersion": str(meta.resource_version)}
    await client.patch(kind, meta.key, {"metadata": guard, "status": {"conditions": conditions}}, subresource="status")


async def _lack(client: Client, run: Json) -> str:
    """An unplanned run has no status, so the hub says in events what it lacks."""
    if not run.get("status"):
        metadata = run["metadata"]
        query = {"fieldSelector": f"involvedObject.uid={metadata['uid']},reason={WAITING_EVENT}"}
        with suppress(FleetError):
            if events := await client.list_all(kinds.EVENT, metadata.get("namespace", "default"), query):
                return str(max(events, key=lambda each: each["metadata"]["name"])["message"])
    return ""


def _bindings_of(run: Json) -> str:
    return f"{names.PARENT_PLACEMENT}={names.label_value(run['spec']['placementName'])}"


def _by_cluster(bindings: Iterable[Binding]) -> dict[str, Binding]:
    return {each.cluster: each for each in bindings if each.is_selected}

"""Lets the hub's API server default and admit each edit, in a dry run that stores nothing."""

from fleet.api.meta import Key
from fleet.manifests.documents import Fault
from fleet.manifests.reader import refuse
from fleet.member.objects.manifest import JOB_KIND
from fleet.member.objects.refusals import in_words, is_about_immutable_field
from fleet.planning.digests import may_hold_secrets
from fleet.planning.edits import Edit, Edits
from fleet.planning.hub_copy import HubCopy, copied
from fleet.planning.trimming import trimmed
from fleet.runtime.client import Client
from fleet.runtime.controller import for_each
from fleet.runtime.errors import AlreadyExists, ApiError, Forbidden, Invalid, NotFound

_DRY_RUN = {"dryRun": "All", "fieldValidation": "Strict"}
_STAND_IN = "default"


async def refine(client: Client, hub_copy: HubCopy, edits: Edits) -> None:
    """Raises FleetError for what the server refuses. An edit that cannot be tried keeps its local result."""
    faults: list[Fault] = []
    untried = 0

    async def attempt(edit: Edit) -> None:
        nonlocal untried
        try:
            await _dry_run(client, hub_copy, edit, _is_in_new_namespace(edit, hub_copy))
        except (NotFound, AlreadyExists):
            untried += 1
        except (Forbidden, Invalid) as error:
            lacks_right = " cannot " in error.message and "User " in error.message
            if isinstance(error, Forbidden) and (lacks_right or _is_in_new_namespace(edit, hub_copy)):
                untried += 1
            elif (edit.id.group, edit.id.kind) == JOB_KIND and edit.before and is_about_immutable_field(error):
                # On one cluster its TTL would have made room for the next. On the hub it never ends.
                edits.notes.append(f"The hub's {edit.id} must be replaced: apply it with `kubectl apply --force`.")
            elif edit.document:
                faults.append(edit.document.fault((), f"the hub refuses it: {_cause(edit, error)}"))

    await for_each([edit for edit in edits.changes.values() if edit.document], attempt)
    refuse(faults)
    edits.changes = {id_: edit for id_, edit in edits.changes.items() if edit.after != edit.before}
    if untried:
        edits.notes.append(
            f"The hub's defaults and admission were not applied to {untried} of the objects: "
            "their kind is new, or you may not write them."
        )


def _is_in_new_namespace(edit: Edit, hub_copy: HubCopy) -> bool:
    return bool(edit.id.namespace) and ("", "v1", "Namespace", "", edit.id.namespace) not in hub_copy.objects


async def _dry_run(client: Client, hub_copy: HubCopy, edit: Edit, elsewhere: bool) -> None:
    resource = hub_copy.catalog.served[edit.id[:3]]
    if not resource.plural:
        raise NotFound(404, "Its CRD is in the manifests.")
    if edit.before is not None:
        key = Key(edit.id.namespace, edit.id.name)
        result = await client.patch(resource, key, edit.patch, params=_DRY_RUN)
    else:
        obj = copied(edit.after or {})
        obj["metadata"] |= {"namespace": _STAND_IN} if elsewhere else {}
        result = await client.create(resource, obj, _DRY_RUN)
        result["metadata"] |= {"namespace": edit.id.namespace} if elsewhere else {}
    if "status" in result and edit.before and "status" in edit.before:
        result["status"] = edit.before["status"]  # A heartbeat may have come since.
    edit.after = trimmed(result)


def _cause(edit: Edit, error: ApiError) -> str:
    """The server's message can quote the whole object."""
    if not may_hold_secrets(edit.id):
        return in_words(error)[:1000]
    fields = ", ".join(each.get("field", "") for each in error.details.get("causes") or ())
    return f"see {fields or 'its fields'}, or run `kubectl apply --dry-run=server`, whose message may quote secrets"

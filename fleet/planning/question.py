"""What `fleetctl plan` is asked, and its answer from a hub or from an export."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fleet.api.errors import FleetError
from fleet.api.meta import Json
from fleet.manifests.documents import Document, Fault
from fleet.manifests.reader import read_manifests, refuse
from fleet.planning.capture import capture
from fleet.planning.dry_runs import refine
from fleet.planning.edits import Edits, edits_for
from fleet.planning.hub_copy import MALFORMED, HubCopy, read_export
from fleet.planning.inputs import selected_kinds
from fleet.planning.plan import make_plan
from fleet.runtime.client import Client
from fleet.validation.contents import hub_warnings
from fleet.validation.objects import object_faults


@dataclass(slots=True)
class Question:
    documents: list[Document]
    previous: list[Document]
    without_clusters: list[str]
    namespace: str
    warnings: list[Fault]

    @classmethod
    def read(
        cls, paths: list[str], previous: list[str], without_clusters: list[str], namespace: str, recursive: bool
    ) -> Self:
        """Raises FleetError if a manifest is not valid."""
        new, old = (
            read_manifests(each, recursive=recursive, may_be_empty=bool(previous)) for each in (paths, previous)
        )
        faults = [*new.faults, *old.faults, *(fault for each in new.documents for fault in object_faults(each))]
        refuse(faults)
        faults += [warning for each in new.documents for warning in hub_warnings(each)]
        return cls(new.documents, old.documents, without_clusters, namespace, faults)

    async def online(self, client: Client) -> Json:
        versions = [each.id for each in self.documents] + selected_kinds(each.obj for each in self.documents)
        hub_copy = await capture(client, versions, self.namespace)
        edits = self._edits(hub_copy, client.credentials.namespace)
        await refine(client, hub_copy, edits)
        return make_plan(hub_copy, edits)

    def offline(self, export: Path) -> Json:
        hub_copy = read_export(export)
        try:
            return make_plan(hub_copy, self._edits(hub_copy, "default"))
        except MALFORMED as error:
            raise FleetError(f"An object in {export} is malformed ({type(error).__name__}); export again.") from error

    def _edits(self, hub_copy: HubCopy, default_namespace: str) -> Edits:
        namespace = self.namespace or default_namespace
        return edits_for(
            hub_copy, self.documents, namespace, previous=self.previous, without_clusters=self.without_clusters
        )

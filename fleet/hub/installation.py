"""Notices when Fleet's own CRDs are deleted, which deletes their objects as if a user had."""

from fleet.api import kinds
from fleet.api.envelopes import ENVELOPES
from fleet.api.meta import Key, Meta, Resource
from fleet.api.signal import Signal
from fleet.api.store import Bare
from fleet.runtime.client import Client
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager


class Installation:
    def __init__(self, client: Client, manager: Manager) -> None:
        self.missing_crd = ""
        """The name of one that is gone or being deleted, if any is."""
        self.changed = Signal[str]()
        self._client, self._manager = client, manager
        self._crds = manager.add_informer(Informer(client, kinds.CRD, Bare.of, metadata_only=True))
        self._crds.on_change(self._crd_changed)

    def took_along(self, kind: Resource, meta: Meta) -> bool:
        """Whether the object is being deleted with its CRD. If that was forced out, it reappears under the next."""
        if meta.deleted is None or (crd := self._crds.get(Key("", str(kind)))) is None:
            return False
        return crd.meta.terminating or meta.deleted < crd.meta.created

    def uid_of(self, kind: Resource) -> str:
        return crd.meta.uid if (crd := self._crds.get(Key("", str(kind)))) else ""

    async def is_intact(self, kind: Resource) -> bool:
        """Asks the API server, for the deletion of an object can reach us before that of its CRD."""
        pages = self._client.pages(kinds.CRD, params={"fieldSelector": f"metadata.name={kind}"}, metadata_only=True)
        found = [Meta.of(each) async for page in pages for each in page["items"]]
        return any(each.uid == self.uid_of(kind) and not each.terminating for each in found)

    def _crd_changed(self, old: Bare | None, new: Bare | None) -> None:
        if (crd := new or old) is None or not crd.meta.name.endswith(kinds.OWN_GROUPS):
            return
        own = sorted(str(each) for each in (*self._manager.resources, *ENVELOPES) if each.group in kinds.OWN_GROUPS)
        missing = next((name for name in own if (x := self._crds.get(Key("", name))) is None or x.meta.terminating), "")
        if missing != self.missing_crd:
            self.missing_crd = missing
            self.changed.send(missing)

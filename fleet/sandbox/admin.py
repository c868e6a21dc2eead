"""The few blocking calls that set a cluster up. Blocking, so that a sandbox can be driven from inside an event loop."""

import ssl
from pathlib import Path

import httpx

from fleet.api.errors import FleetError
from fleet.api.meta import Json, ObjectId
from fleet.api.tokens import token_request
from fleet.sandbox.credentials import LIFETIME, Access


class Admin:
    def __init__(self, cluster: str, access: Access, ca: Path) -> None:
        self._cluster = cluster
        self._plurals: dict[tuple[str, str], str] = {}
        self._http = httpx.Client(
            base_url=access.server,
            headers={"Authorization": f"Bearer {access.token}"},
            verify=ssl.create_default_context(cafile=ca),
            trust_env=False,
            timeout=60,
        )

    def apply(self, obj: Json) -> Json:
        response = self._send(
            "PATCH",
            self._path(obj),
            obj,
            params={"fieldManager": "fleet-sandbox", "force": "true"},
            content_type="application/apply-patch+yaml",
        )
        return self._body(response, f"to apply {ObjectId.of(obj)}")

    def create(self, obj: Json) -> Json:
        return self._body(self._send("POST", self._collection(obj), obj), f"to create {ObjectId.of(obj)}")

    def find(self, obj: Json) -> Json | None:
        """The stored object that has `obj`'s kind and name."""
        response = self._send("GET", self._path(obj))
        return None if response.status_code == 404 else self._body(response, f"to read {ObjectId.of(obj)}")

    def delete(self, obj: Json) -> None:
        if (response := self._send("DELETE", self._path(obj))).status_code != 404:
            self._body(response, f"to delete {ObjectId.of(obj)}")

    def admits(self, obj: Json) -> bool:
        return self._send("POST", self._collection(obj), obj, params={"dryRun": "All"}).is_success

    def serves(self, api_version: str, kind: str) -> bool:
        if (api_version, kind) not in self._plurals and (found := self._send("GET", _root(api_version))).is_success:
            served = (resource for resource in found.json()["resources"] if "/" not in resource["name"])
            self._plurals |= {(api_version, resource["kind"]): resource["name"] for resource in served}
        return (api_version, kind) in self._plurals

    def token(self, account: Json) -> str:
        request = token_request(LIFETIME.total_seconds())
        response = self._send("POST", self._path(account) + "/token", request)
        return str(self._body(response, f"a token for {ObjectId.of(account)}")["status"]["token"])

    def close(self) -> None:
        self._http.close()

    def _path(self, obj: Json) -> str:
        return f"{self._collection(obj)}/{obj['metadata']['name']}"

    def _collection(self, obj: Json) -> str:
        api_version, identity = obj["apiVersion"], ObjectId.of(obj)
        if not self.serves(api_version, identity.kind):
            raise FleetError(f"The sandbox's {self._cluster} does not serve {identity.kind}; install its CRD first.")
        scope = f"/namespaces/{identity.namespace}" if identity.namespace else ""
        return f"{_root(api_version)}{scope}/{self._plurals[api_version, identity.kind]}"

    def _send(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        params: dict[str, str] | None = None,
        content_type: str = "application/json",
    ) -> httpx.Response:
        try:
            return self._http.request(method, path, json=body, params=params, headers={"Content-Type": content_type})
        except httpx.TransportError as error:
            raise FleetError(
                f"The API server of the sandbox's {self._cluster} does not answer ({error}); "
                "run `fleetctl sandbox down`, then start again."
            ) from error

    def _body(self, response: httpx.Response, what: str) -> Json:
        is_json = response.headers.get("Content-Type") == "application/json"
        body: Json = response.json() if is_json else {"message": response.text}
        if not response.is_success:
            raise FleetError(f"The sandbox's {self._cluster} refused {what}: {body.get('message')}")
        return body


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"

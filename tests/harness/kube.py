"""Any kind, as dicts, through the official client: Fleet's own client must not be its own judge."""

import copy
import json
import re
import socket
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from typing import NamedTuple

import kubernetes
import urllib3

from fleet.api.meta import Resource

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_REQUEST_TOTAL = re.compile(r"^apiserver_request_total\{(.*)\} (\S+)$", re.MULTILINE)
_WRITES = ("POST", "PUT", "PATCH", "APPLY", "DELETE", "DELETECOLLECTION")


class Refused(Exception):
    """The API server's answer was not a success. `pytest.raises(Refused, match=...)` matches its message."""

    def __init__(self, status, body):
        self.status, self.message = status, body.decode(errors="replace")
        with suppress(ValueError, KeyError):
            self.message = json.loads(body)["message"]
        super().__init__(f"{status}: {self.message}")


class Request(NamedTuple):
    verb: str
    resource: str
    """The plural, with its subresource: `works/status`."""


class Kube:
    """One cluster. A `kind` is a name such as "Work", a name with its version ("apps/v1/Deployment"), or a Resource.

    What it creates is deleted by `clean_up`, which the fixtures call after each test.
    """

    exempts_placements = False
    """Whether a placement's brake is taken off before it is deleted. Many tests' deletions add up to a burst."""
    keeps_namespace = ""
    """`clean_up` leaves the namespaces that have this in their name. Deleting one costs about ninety requests."""

    def __init__(self, kubeconfig, context=None):
        configuration = kubernetes.client.Configuration()
        kubernetes.config.load_kube_config(str(kubeconfig), context, configuration)
        configuration.proxy = None
        configuration.connection_pool_maxsize = 32
        self.api_client = kubernetes.client.ApiClient(configuration)
        self._headers, self._kinds, self._created = {}, {}, []

    def scoped(self):
        """The same connection, with its own list of things to clean up."""
        other = copy.copy(self)
        other._created = []
        return other

    @property
    def created(self):
        return list(self._created)

    def impersonating(self, user, *groups):
        other = copy.copy(self)
        other._headers = urllib3.HTTPHeaderDict(
            [("Impersonate-User", user), *(("Impersonate-Group", g) for g in groups)]
        )
        return other

    def create(self, obj, *, dry_run=False, **query):
        path = self.path(_kind_of(obj), namespace=obj["metadata"].get("namespace", ""))
        return self._write("POST", path, obj, "application/json", dry_run, query)

    def apply(self, obj, *, dry_run=False, manager="test"):
        """Server-side apply, by force."""
        query = {"fieldManager": manager, "force": "true"}
        return self._write("PATCH", self._path_of(obj), obj, "application/apply-patch+yaml", dry_run, query)

    def replace(self, obj, *, dry_run=False):
        return self._write("PUT", self._path_of(obj), obj, "application/json", dry_run, {})

    def get(self, kind, name, namespace=""):
        return self.request("GET", self.path(kind, name, namespace))

    def find(self, kind, name, namespace=""):
        try:
            return self.get(kind, name, namespace)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    def refresh(self, obj):
        return self.request("GET", self._path_of(obj))

    def list(self, kind, namespace="", *, labels="", fields=""):
        """`labels` is a selector or a dict."""
        resource = self.resource(kind)
        listed = self.request("GET", self.path(resource, namespace=namespace), query=_selectors(labels, fields))
        return [item | {"apiVersion": resource.api_version, "kind": resource.kind} for item in listed["items"]]

    def patch(self, obj, patch, *, dry_run=False, subresource=""):
        """A merge patch, or a JSON patch if it is a list. `obj` is an object or `(kind, name[, namespace])`."""
        content_type = "application/json-patch+json" if isinstance(patch, list) else "application/merge-patch+json"
        path = f"{self._path_of(obj)}/{subresource}".rstrip("/")
        return self._write("PATCH", path, patch, content_type, dry_run, {})

    def patch_status(self, obj, status, *, dry_run=False):
        return self.patch(obj, {"status": status}, dry_run=dry_run, subresource="status")

    def delete(self, obj, *, dry_run=False, missing_ok=False, **options):
        """Does not wait. `obj` is as for `patch`, and `options` are DeleteOptions."""
        path = self._path_of(obj)
        try:
            if self.exempts_placements and not dry_run and path.split("/")[-2].endswith("resourceplacements"):
                self.patch(obj, {"metadata": {"annotations": {"fleetctl.dev/brake": "off"}}})
            return self.request("DELETE", path, options | ({"dryRun": ["All"]} if dry_run else {}))
        except Refused as refusal:
            if not (missing_ok and refusal.status == 404):
                raise
            return None

    def force_delete(self, obj):
        """Delete it and strip its finalizers."""
        self.delete(obj, missing_ok=True)
        try:
            self.patch(obj, {"metadata": {"finalizers": None}})
        except Refused as refusal:
            if refusal.status != 404:
                raise

    @contextmanager
    def watch(self, kind, namespace="", *, labels="", fields="", on_event=None):
        """Yield a list that gains `(event type, object)` for each change from now on, on another thread."""
        path, query = self.path(kind, namespace=namespace), _selectors(labels, fields)
        version = self.request("GET", path, query=query | {"limit": 1})["metadata"]["resourceVersion"]
        stream = self._send("GET", path, query=query | {"watch": "true", "resourceVersion": version}, timeout=None)
        events, failures, closing, tls = [], [], threading.Event(), stream.connection.sock

        def follow():
            try:
                for line in _lines(stream):
                    event = json.loads(line)
                    assert event["type"] != "ERROR", event["object"]
                    events.append((event["type"], event["object"]))
                    if on_event:
                        on_event(*events[-1])
                assert closing.is_set(), f"The server ended the watch of {path}, so events may be missing"
            except Exception as error:
                if not (closing.is_set() and isinstance(error, urllib3.exceptions.HTTPError)):
                    failures.append(error)

        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield events
        finally:
            closing.set()
            # The TLS socket's own shutdown would take the decryption away from under the thread that is reading.
            with suppress(OSError):
                socket.socket.shutdown(tls, socket.SHUT_RD)
            thread.join()
            stream.close()
        if failures:
            raise failures[0]

    def requests(self):
        """How often the API server has answered each Request, from any client. Subtract two of these."""
        counts = Counter()
        for text, count in _REQUEST_TOTAL.findall(self.text("/metrics")):
            labels = dict(re.findall(r'(\w+)="([^"]*)"', text))
            if labels["resource"] and not labels["dry_run"]:
                resource = f"{labels['resource']}/{labels['subresource']}".rstrip("/")
                counts[Request(labels["verb"], resource)] += int(float(count))
        return counts

    def writes(self):
        """Attempted writes by resource, such as `{"works": 3, "works/status": 5}`. Subtract two of these."""
        counts = Counter()
        for request, count in self.requests().items():
            if request.verb in _WRITES:
                counts[request.resource] += count
        return counts

    def clean_up(self):
        """Ask for all that was created to be deleted, newest first, and do not wait."""
        admin = copy.copy(self)
        admin._headers, admin.exempts_placements = {}, True
        while self._created:
            obj = self._created.pop()
            if self.keeps_namespace and obj["kind"] == "Namespace" and self.keeps_namespace in obj["metadata"]["name"]:
                continue
            with suppress(Refused):
                admin.delete(obj, preconditions={"uid": obj["metadata"]["uid"]}, propagationPolicy="Background")
                if obj["kind"] == "MemberCluster":  # One that lingered would be picked by the next test's placements.
                    admin.force_delete(obj)

    def request(self, method, path, body=None, **options):
        return json.loads(self._send(method, path, body, **options).data)

    def text(self, path):
        return self._send("GET", path, accept="*/*").data.decode()

    def path(self, kind, name="", namespace=""):
        resource = self.resource(kind)
        root = f"/apis/{resource.api_version}" if resource.group else "/api/v1"
        scope = f"/namespaces/{namespace}" if namespace and resource.namespaced else ""
        return f"{root}{scope}/{resource.plural}/{name}".rstrip("/")

    def resource(self, kind):
        if isinstance(kind, Resource):
            return kind
        if kind not in self._kinds:
            self._discover()
        if kind not in self._kinds:
            raise Refused(404, f"The server has no kind {kind}".encode())
        return self._kinds[kind]

    def _discover(self):
        found = {}
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, accept=_DISCOVERY)["items"]:
                name = group["metadata"].get("name", "")
                # A bare kind means the version that Fleet stores, and otherwise the server's preference.
                stored = "v1beta1" if name.endswith("kubernetes-fleet.io") else None
                for version in sorted(group["versions"], key=lambda each: each["version"] != stored):
                    for entry in version.get("resources", ()):
                        kind, namespaced = entry["responseKind"]["kind"], entry["scope"] == "Namespaced"
                        resource = Resource(name, version["version"], kind, entry["resource"], namespaced)
                        found.setdefault(kind, resource)
                        found[f"{resource.api_version}/{kind}"] = resource
        self._kinds.update(found)

    def _path_of(self, obj):
        if isinstance(obj, tuple):
            return self.path(*obj)
        return self.path(_kind_of(obj), obj["metadata"]["name"], obj["metadata"].get("namespace", ""))

    def _write(self, method, path, body, content_type, dry_run, query):
        query = query | ({"dryRun": "All"} if dry_run else {})
        response = self._send(method, path, body, query=query, content_type=content_type)
        stored = json.loads(response.data)
        if response.status == 201 and not dry_run and "uid" in stored["metadata"]:
            self._created.append(copy.deepcopy(stored))
        return stored

    def _send(
        self,
        method,
        path,
        body=None,
        *,
        query=None,
        content_type="application/json",
        accept="application/json",
        timeout=60,
    ):
        method, url, headers, _, _ = self.api_client.param_serialize(
            method,
            path,
            query_params=[*(query or {}).items()],
            header_params={"Content-Type": content_type, "Accept": accept},
            auth_settings=["BearerToken"],
        )
        headers = urllib3.HTTPHeaderDict(headers)
        headers.extend(self._headers)
        response = self.api_client.call_api(method, url, headers, body, _request_timeout=timeout).response
        if response.status >= 300:
            raise Refused(response.status, response.data)
        return response


def _kind_of(obj):
    return f"{obj['apiVersion']}/{obj['kind']}"


def _selectors(labels, fields):
    if isinstance(labels, dict):
        labels = ",".join(f"{key}={value}" for key, value in labels.items())
    return {name: value for name, value in (("labelSelector", labels), ("fieldSelector", fields)) if value}


def _lines(stream):
    rest = b""
    for chunk in stream.stream(amt=None):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines

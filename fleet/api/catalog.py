"""The kinds that an API server serves."""

from dataclasses import dataclass, field

from fleet.api.meta import Json, ObjectId, Resource


@dataclass(slots=True)
class Catalog:
    served: dict[tuple[str, str, str], Resource] = field(default_factory=dict)
    """By group, version and kind."""
    preferred: dict[tuple[str, str], Resource] = field(default_factory=dict)
    """By group and kind."""
    watchable: set[Resource] = field(default_factory=set)
    with_status: set[Resource] = field(default_factory=set)
    failed_groups: set[str] = field(default_factory=set)
    """Groups whose own server did not answer. Their kinds are unknown, not absent."""

    def find(self, group: str, version: str, kind: str) -> Resource | None:
        return self.served.get((group, version, kind))

    def is_cluster_scoped(self, id_: ObjectId) -> bool:
        """False for a kind that is not served."""
        resource = self.preferred.get((id_.group, id_.kind))
        return resource is not None and not resource.namespaced

    def add(self, resource: Resource, *, watchable: bool = True) -> None:
        """The first version of a kind is its preferred one."""
        resource = self.served.setdefault((resource.group, resource.version, resource.kind), resource)
        self.preferred.setdefault((resource.group, resource.kind), resource)
        if watchable:
            self.watchable.add(resource)

    def add_group(self, group: Json) -> None:
        name = group.get("metadata", {}).get("name", "")
        for version in group.get("versions") or ():  # most preferred first
            if version.get("freshness") == "Stale":
                self.failed_groups.add(name)
            for entry in version.get("resources") or ():
                if not (kind := (entry.get("responseKind") or {}).get("kind")):
                    continue
                resource = Resource(name, version["version"], kind, entry["resource"], entry["scope"] == "Namespaced")
                self.add(resource, watchable={"list", "watch"} <= set(entry.get("verbs") or ()))
                if any(each["subresource"] == "status" for each in entry.get("subresources") or ()):
                    self.with_status.add(resource)

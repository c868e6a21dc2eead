"""Tenants."""

from typing import Annotated

from pydantic import Field

from fleet.api.models.base import Column, Model, Object, Rule
from fleet.api.models.common import Conditions, LabelSelector
from fleet.api.models.policy import Toleration
from fleet.api.models.scheduling import ObjectName, Requests


class TenantSpec(Model):
    namespace_selector: LabelSelector
    """The team's namespaces on the hub. The limits bind every ResourcePlacement and reservation of theirs."""
    cluster_selector: LabelSelector | None = None
    """The clusters that it may use. By default, all."""
    quota: Requests | None = None
    """Over the whole fleet: cpu, memory or an extended resource such as nvidia.com/gpu."""
    max_priority: Annotated[int, Field(ge=-(2**31), le=2**31 - 1)] = 0
    """The highest policy.priority."""
    tolerations: Annotated[list[Toleration], Field(max_length=100)] | None = None
    """The most that its placements may tolerate. Under a Tenant, taints also stop PickFixed."""
    service_account_name: ObjectName | None = None
    """Members write its objects as this account of the object's namespace, and not as the agent."""

    rules = (
        Rule(
            "!has(self.quota) || self.quota.all(name, name in ['cpu', 'memory'] || name.contains('/'))",
            "a quota is for cpu, memory or an extended resource such as nvidia.com/gpu",
        ),
    )


class TenantStatus(Model):
    namespaces: list[str] | None = None
    used: dict[str, str] | None = None
    """Of each resource in the quota."""
    placements: int | None = None
    conditions: Conditions | None = None


class Tenant(Object):
    """Gives a team some clusters and a quota, and creates its namespaces where its placements go."""

    spec: TenantSpec
    status: TenantStatus | None = None

    columns = (
        Column("Used", ".status.used"),
        Column("Quota", ".spec.quota"),
        Column.condition("Violated"),
        Column.condition("Violated", "message", name="Message"),
    )

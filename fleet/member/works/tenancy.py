"""Creates a tenant's namespace. No Work owns it, so it is never deleted."""

from contextlib import suppress

import orjson
import structlog

from fleet.api import names
from fleet.api.kinds import NAMESPACE
from fleet.api.meta import Key
from fleet.member.works.turn import Member
from fleet.member.works.views import Work
from fleet.runtime.errors import AlreadyExists, Forbidden, Invalid

log = structlog.get_logger()


async def ensure_namespace(member: Member, work: Work) -> None:
    labels = work.meta.annotations.get(names.CREATE_NAMESPACE)
    if labels is None or work.placement is None or work.strategy.reports_diff:
        return
    key = Key("", work.placement.namespace)
    if await member.client.find(NAMESPACE, key) is None:
        try:
            with suppress(AlreadyExists):
                await member.client.create(NAMESPACE, NAMESPACE.new(key, metadata={"labels": orjson.loads(labels)}))
        except (Forbidden, Invalid) as error:  # Each object then reports that the namespace is missing.
            log.warning("Cannot create a tenant's namespace", namespace=key.name, error=str(error))

"""Holds a gang's members at Permit until the gang has been admitted."""

from collections.abc import Sequence

from fleet.scheduler.plugin import Cluster, Placement, Plugin, Wait


class Gangs(Plugin):
    name = "Gangs"

    @classmethod
    def applies(cls, placement: Placement) -> bool:
        return bool(placement.policy.gang)

    def permit(self, clusters: Sequence[Cluster]) -> Wait | None:
        gang = self.cycle.fleet.gangs[self.cycle.placement.policy.gang]
        if self.cycle.fleet.goes_singly(gang):
            return None
        why = "" if gang.record else gang.message
        return Wait(f'Waiting for the gang "{gang.name}" to be admitted. {why}'.strip())

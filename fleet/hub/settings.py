"""What the hub's flags decide."""

from dataclasses import dataclass, field

from fleet.model.selection.rules import PropagationRules


@dataclass(frozen=True, slots=True)
class Settings:
    """Durations are in seconds."""

    snapshot_minimum_interval: float = 0.0
    changes_collection_duration: float = 1.0
    force_delete_wait: float = 900.0
    cluster_unhealthy_threshold: float = 60.0
    reservation_ttl: float = 300.0
    export_cluster_profiles: bool = True
    removal_brake: bool = True
    propagation: PropagationRules = field(default_factory=PropagationRules)

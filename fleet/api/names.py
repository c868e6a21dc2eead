"""Labels, annotations, finalizers and object names that are part of the API."""

import hashlib

FLEET_NAMESPACE = "fleet-system"
_MEMBER_NAMESPACE_PREFIX = "fleet-member-"
_KUBEFLEET = "kubernetes-fleet.io/"
_OURS = "fleetctl.dev/"

# Finalizers
MEMBER_CLUSTER_FINALIZER = _KUBEFLEET + "membercluster-finalizer"
CLUSTER_PROFILE_FINALIZER = _KUBEFLEET + "cluster-profile-cleanup"
PLACEMENT_FINALIZER = _KUBEFLEET + "crp-cleanup"
SCHEDULER_FINALIZER = _KUBEFLEET + "scheduler-cleanup"
SCHEDULER_BINDING_FINALIZER = _KUBEFLEET + "scheduler-crb-cleanup"
WORK_FINALIZER = _KUBEFLEET + "work-cleanup"
OVERRIDE_FINALIZER = _KUBEFLEET + "override-cleanup"
RUN_FINALIZER = _KUBEFLEET + "stagedupdaterun-finalizer"
LEAVE_FINALIZER = _OURS + "leave"
"""On an AppliedWork, while `fleetctl leave` releases its objects."""
UNSEEN_FINALIZER = _OURS + "unseen-objects"
"""On an AppliedWork, while it may own objects that the garbage collector has yet to see."""

# Labels
MEMBER_NAME = _KUBEFLEET + "member-name"
IS_FLEET_RESOURCE = _KUBEFLEET + "is-fleet-resource"
PARENT_PLACEMENT = _KUBEFLEET + "parent-CRP"
PARENT_NAMESPACE = _KUBEFLEET + "parent-placement-namespace"
PARENT_BINDING = _KUBEFLEET + "parent-resource-binding"
PARENT_RESOURCE_INDEX = _KUBEFLEET + "parent-resource-snapshot-index"
PARENT_OVERRIDE = _KUBEFLEET + "parent-resource-override"
IS_LATEST = _KUBEFLEET + "is-latest-snapshot"
RESOURCE_INDEX = _KUBEFLEET + "resource-index"
POLICY_INDEX = _KUBEFLEET + "policy-index"
OVERRIDE_INDEX = _KUBEFLEET + "override-index"
ENVELOPE_KIND = _KUBEFLEET + "envelope-work"
ENVELOPE_NAME = _KUBEFLEET + "envelope-name"
ENVELOPE_NAMESPACE = _KUBEFLEET + "envelope-namespace"
KEPT_FROM = _OURS + "kept-from"
"""On an object that Fleet left on a member instead of deleting it: the name of its placement."""
PIPELINE = _OURS + "pipeline"
"""On a staged run that a pipeline has made: the name of the placement."""
BUNDLE = _OURS + "bundle"
"""On every part of a Bundle: the name of the whole."""

# Annotations on Bundles
BUNDLE_PART = _OURS + "bundle-part"
"""`<version>/<number>/<count>`, with numbers from 1."""

# Annotations on snapshots and bindings
RESOURCE_HASH = _KUBEFLEET + "resource-hash"
SNAPSHOT_COUNT = _KUBEFLEET + "number-of-resource-snapshots"
ENVELOPE_COUNT = _KUBEFLEET + "number-of-enveloped-object"
SNAPSHOT_SUBINDEX = _KUBEFLEET + "subindex-of-resource-snapshot"
CHANGE_DETECTED_AT = _KUBEFLEET + "next-resource-snapshot-candidate-detection-time"
PLACEMENT_GENERATION = _KUBEFLEET + "CRP-generation"
NUMBER_OF_CLUSTERS = _KUBEFLEET + "number-of-clusters"
PREVIOUS_BINDING_STATE = _KUBEFLEET + "previous-binding-state"
PRUNE_BELOW = _OURS + "prune-below"
"""On the latest resource snapshot: revisions below this index are past the history limit, and go once unused."""
SELECTORS_DIGEST = _OURS + "selectors-digest"
"""On the latest resource snapshot: identifies the selectors that its objects were selected with."""
SELECTED_UNDER = _OURS + "selected-under"
"""On the latest resource snapshot: identifies all else that its selection depended on. See `fleet.model.lineage`."""
RECENT_DROPS = _OURS + "recent-drops"
"""On a resource snapshot: when the revisions before it lost objects, and how many."""
REPLICAS = _OURS + "replicas"
"""On the latest resource snapshot: the numbers to divide. Scaling changes this, and makes no revision."""
SECRET_REVISIONS = _OURS + "secret-revisions"
"""On a resource snapshot: the revision in which each Secret that restarts a workload last changed."""
WORKS_STAY = _OURS + "works-stay"
"""On a binding, with its UID, before it is deleted: its Works stay for another binding to adopt."""
SPARE = _OURS + "spare"
"""On a binding and its Works: objects that the agent keeps if they leave the Works. `fleet.api.sparing` reads it."""
PROVENANCE = _OURS + "provenance"
"""On a binding: when it got its release, and what a rollback returns it to. See `fleet.model.views.provenance`."""
RESTORED = _OURS + "restored"
"""On a binding that was created with a release already in it, which the hub never does."""
ABANDON = _OURS + "abandon"
"""On a binding or a Work before it is deleted, or on a deleted placement: the objects stay on the members."""
REMOVAL_DECIDED = _OURS + "removal-decided"
"""On a binding or a Work, with its UID: the hub has decided that the objects go. Without it a deletion removes none."""
REMOVAL_CAUSE = _OURS + "removal-cause"
"""On a binding, along with that: who asked, such as Eviction or Unscheduled."""
LINEAGE = _OURS + "lineage"
"""On a resource snapshot or a Work. What is left out across a change of this value is kept, and not deleted."""

# Annotations on placements
BRAKE = _OURS + "brake"
"""With the value `off`, none of the placement's removals waits for a confirmation."""
CONFIRM_REMOVAL = _OURS + "confirm-removal"
"""The tokens of the removals that may go ahead, separated by commas."""
RECENT_LOSSES = _OURS + "recent-losses"
"""The brake's memory, which the hub writes. See `fleet.model.views.losses`."""
IGNORE_WINDOWS = _OURS + "ignore-windows"
"""With the value `true`, no maintenance window holds the placement."""
PAUSED = _OURS + "paused"
"""`true` pauses the rollout and `false` resumes it. The status remembers which, should the annotation be lost."""
ROLLOUT_REQUEST = _OURS + "rollout-request"
"""Asks for an undo or a retry. See `fleet.model.views.rollout.Request`."""
CHANGE_CAUSE = "kubernetes.io/change-cause"
"""Set by users, on placed objects too. A new revision copies the placement's."""
PUBLISH_DECISION = _OURS + "publish-decision"
"""The namespace in which its clusters are published for other tools."""
PROTECT = _OURS + "protect"
"""With the value `true`, admission refuses to delete the placement."""

# Annotations on Works
PARENT_SNAPSHOT_NAME = _KUBEFLEET + "parent-resource-snapshot-name"
CLUSTER_OVERRIDES_HASH = _KUBEFLEET + "parent-cluster-resource-override-snapshot-hash"
RESOURCE_OVERRIDES_HASH = _KUBEFLEET + "parent-resource-override-snapshot-hash"
FULL_ENVELOPE_NAME = _OURS + "envelope-name"
"""Set when the name is too long for its label."""
MANIFESTS_DIGEST = _OURS + "manifests-digest"
"""What the hub wrote, so that it notices an edit by hand without rendering again."""
APPLY_AS = _OURS + "apply-as"
"""On a tenant's Work: the ServiceAccount that the agent writes as."""
CREATE_NAMESPACE = _OURS + "create-namespace"
"""On a tenant's Work: the labels, as JSON, with which the agent creates the namespace if it is missing."""
HAS_WAVES = _OURS + "has-waves"
"""On all Works of a set in which some object has a wave, so that the first to arrive waits for the others."""
WORK_SET = _OURS + "work-set"
"""`<digest>/<count>`, equal on all Works rendered together for one placement and cluster.

Objects move between those Works, and the hub cannot write them all at once. So the member removes nothing that a
Work has dropped until it sees `count` Works of that placement with this same value.
"""

# Annotations on MemberClusters
CLUSTER_UID = _OURS + "cluster-uid"
"""The UID of kube-system on the cluster that it stands for. The hub copies it to the InternalMemberCluster.

On an agent's Secret it is that of the hub.
"""
DRAIN_UNTIL = _OURS + "drain-until"
"""Asks the hub to take placements off the cluster until this time, for as long as it is cordoned."""

# Annotations on the namespace fleet-system
HUB_VERSION = _OURS + "hub-version"
"""The release of the hub process that led last."""

# Annotations on applied objects
SPEC_HASH = _KUBEFLEET + "spec-hash"
LAST_APPLIED = _KUBEFLEET + "last-applied-configuration"
KUBECTL_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
KEEP = _OURS + "keep"
"""Set by users. With "true" Fleet never deletes the object, and with "false" it may although it holds data."""
WAVE = _OURS + "wave"
MEMBER_FIELDS = _OURS + "member-fields"
RECREATE = _OURS + "recreate"
RESTART_ON_CHANGE = _OURS + "restart-on-change"
"""Users set these four too. `fleet.api.directives` reads them."""
DIVIDE = _OURS + "divide"
"""Set by users. With "false" each cluster gets all of a workload's replicas, although its placement divides."""
CONFIG_VERSION = _OURS + "config-version"
"""On a pod template. It changes when the pods must restart."""
BUNDLE_VERSION = _OURS + "bundle-version"
"""On the pod template of an upgrade hook, so that it runs for each version."""
KEPT_FROM_NAMESPACE = _OURS + "kept-from-namespace"
KEPT_REASON = _OURS + "kept-reason"
KEPT_AT = _OURS + "kept-at"
"""These three go with the label `KEPT_FROM`."""


def is_reserved(namespace: str) -> bool:
    """It belongs to Kubernetes or to Fleet, on every cluster."""
    return namespace == "default" or namespace.startswith(("kube-", "fleet-"))


def member_namespace(cluster: str) -> str:
    return _MEMBER_NAMESPACE_PREFIX + cluster


def cluster_of_namespace(namespace: str) -> str | None:
    cluster = namespace.removeprefix(_MEMBER_NAMESPACE_PREFIX)
    return cluster if cluster != namespace else None


def resource_snapshot_name(placement: str, index: int) -> str:
    return f"{placement}-{index}-snapshot"


def label_value(name: str) -> str:
    """An object's name as a label value: itself if it fits, else its start and a hash."""
    if len(name) <= 63:
        return name
    return f"{name[:46]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"

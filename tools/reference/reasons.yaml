# What each reason means. reasons.py takes the names from the code, and refuses this file if the two differ.

- title: Holds
  introduction: >-
    Why a change to one cluster waits. They are in a placement's `status.holds`, and `fleetctl status` puts them into
    words.
  columns: ["What waits", "Until"]
  reasons:
    CRDMissing:
      - Everything
      - Fleet's CRDs are all installed
    RemovalHeld:
      - A [large removal](../deleting.md)
      - Someone confirms or undoes it
    SchedulePending:
      - The removal of a dropped copy
      - The scheduler has said how many clusters are left
    DeletionsUnderWay:
      - A deleted placement's removals
      - No other placement has been deleted for two seconds, so that a burst is judged as a whole
    NamespaceDeleted:
      - A ResourcePlacement's removals
      - It is deleted along with its namespace, and then held as such
    SnapshotPending:
      - The removal of a dropped copy
      - The revision for its replacement has been made, after an edit of the selectors
    Settling:
      - A removal after a deletion or an edit, and a release that drops objects
      - Two seconds have passed, in which another placement may select the objects
    ClusterUnreachable:
      - Any release
      - The cluster sends a heartbeat
    AwaitingReport:
      - An update
      - The member has reported on what it was last sent
    EarlierBindingRemains:
      - A first release
      - The cluster's earlier binding is gone
    SchedulerObjects:
      - Any release
      - >-
        The [gang](../gangs-and-groups.md) is complete, and [capacity](../capacity.md), groups and the Tenant allow it
    MaxSurge:
      - A rolling update's first release on a cluster
      - Another cluster has been emptied
    MaxUnavailable:
      - A rolling update's updates and removals, and a drain where there is no disruption budget
      - Enough other copies serve
    AwaitingReplacement:
      - The removal of a dropped copy that is `Degraded` or `Unknown`
      - Another copy serves
    AwaitingSuccessors:
      - A staged run's removals
      - All clusters that stay are serving
    DisruptionBudget:
      - Moves and drains. An eviction is refused instead
      - The [budget](../eviction.md#keep-enough-copies-serving) has room
    InvalidDisruptionBudget:
      - The same
      - The budget suits the placement
    LastCopy:
      - >-
        Descheduling the last serving copy of a `PickAll` placement, or draining it while another of its clusters is
        cordoned
      - Another copy serves
    NamespaceInUse:
      - Draining a placement that brings a namespace
      - The ResourcePlacements in it have left the cluster
    WaitingForDependency:
      - A new release
      - What it [depends on](../order.md#make-one-placement-wait-for-another) is available on that cluster
    NeededByDependent:
      - A removal
      - The placements that depend on it have left that cluster
    AwaitingReplicas:
      - A smaller [share](../splitting.md), or a removal
      - The clusters that take the replicas over have them available
    SharesUnknown:
      - A release or a removal
      - The replicas can be divided
    QuotaExceeded:
      - A release or a share that needs more
      - The [Tenant's quota](../teams.md#what-the-limits-do) has room
    Paused:
      - An update, a planned removal, and a first release that is no failover
      - Someone [resumes](../rollouts.md#pause-undo-and-retry) the rollout
    ReleaseRejected:
      - A release that has failed or was undone
      - The content changes, or someone retries it
    OutsideWindow:
      - An update or a planned removal
      - A [maintenance window](../windows.md) opens, or a freeze ends

- title: Objects on a member
  introduction: >-
    `fleetctl status NAME -o json` has these under `problems`. The settings are those of the [apply
    strategy](../drift.md).
  columns: ["Meaning", "What to do"]
  reasons:
    ManifestApplyFailed:
      - The member's API server refused the write. The message has its words.
      - >-
        Mend the manifest, or the member's quota or policy. For an immutable field, delete the object on the member. For
        a ResourcePlacement, place its namespace.
    DecodingErred:
      - >-
        The member does not serve the kind. Or the object has no legal name, a namespace that does not suit its kind's
        scope, or one outside its ResourcePlacement or ResourceEnvelope.
      - Place the CRD too, or mend the manifest
    FoundGenerateName:
      - It has `generateName` and no `name`
      - Name it
    Duplicated:
      - An earlier manifest of the Work is for the same object, in any API version
      - Remove one
    NotTakenOver:
      - The object exists, and `whenToTakeOver` is `Never`
      - Delete it on the member, or change the setting
    WaitingForWave EarlierWaveFailed:
      - It has not been tried, because of an object in an earlier wave
      - See the object that the message names
    FailedToTakeOver:
      - The object has another owner, such as a second placement; is being deleted; or differs under `IfNoDiff`
      - Select it in one placement only. For an owner outside Fleet, set `allowCoOwnership`.
    FoundDrifts:
      - It was edited on the member, under `IfNotDrifted`
      - Undo the edit, or change the manifest on the hub
    FoundDriftsInDegradedMode FoundDiffInDegradedMode:
      - It differs, and all fields were compared because the API server refused a dry run
      - Mend what the refusal in the message names
    FailedToFindObjInMemberCluster FailedToRunDriftDetection FailedToReportDiff:
      - A read or a dry run failed, and is retried
      - Check the member's API server and webhooks
    FoundDiff:
      - Under `ReportDiff`, it differs or is absent
      - >-
        `diffedPlacements` has the fields
    ManifestNotAvailableYet:
      - It is applied, and not [available](../rollouts.md#when-a-cluster-counts-as-available)
      - >-
        `kubectl describe` it on the member
    NotTrackable:
      - Fleet cannot tell whether it works
      - Nothing

- title: Kept objects
  introduction: >-
    Why an object [stayed](../deleting.md#what-stays) on a member, in `fleetctl get kept`.
  columns: ["The object"]
  reasons:
    KeepRequested:
      - >-
        Has the annotation `fleetctl.dev/keep: "true"`. Any value but `"false"` counts.
    BoundClaim PersistentVolume:
      - Is a PersistentVolumeClaim that has a volume, or a PersistentVolume
    HoldsData:
      - Is a Namespace with a bound claim, an object that asks to stay, or a kept object in it
    HoldsWorkload:
      - >-
        Is a Namespace with a Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job or CronJob
        that Fleet did not place, or with objects of a Work that was deleted by hand
    HasInstances:
      - Is a CRD with instances that Fleet did not place, or that stay
    ReservedNamespace:
      - Is the Namespace `default`, `kube-*` or `fleet-*`
    OnlyCompared:
      - Was taken over and never written, as under `ReportDiff`
    WantedByAnother:
      - Is selected by another placement that has yet to deliver it, as after a rename
    HistoryBroken:
      - >-
        Dropped out of its placement across a restore, an upgrade or a change of the hub's flags, or while a deleted
        AppliedWork had left it with no owner

- title: Steps of a rollout
  introduction: >-
    Each cluster goes through `Scheduled`, `RolloutStarted`, `Overridden`, `WorkSynchronized`, `Applied` and
    `Available`. Under `ReportDiff`, `DiffReported` replaces the last two. These conditions are in the placement's
    `placementStatuses`, and from the second on in the binding. A step that fails may also have one of the reasons of
    `Ready`.
  columns: ["Condition", "Meaning"]
  reasons:
    RolloutStartedUnknown OverriddenPending WorkSynchronizedUnknown ApplyPending ResourceAvailableUnknown DiffReportingPending:
      - Any, `Unknown`
      - That step has not been reported yet. Wait.
    StatusPending:
      - "`Ready`, in the metric `fleet_placement_reason`"
      - The hub has yet to report on this spec. `fleetctl` calls it `NotObserved`
    ScheduleFailed:
      - >-
        `Scheduled`
      - The entry stands for a cluster that was not found, and gives one refusal
    SyncWorkFailed:
      - >-
        `WorkSynchronized`
      - An envelope is malformed, a snapshot is missing, or a Work cannot be written
    ApplyInProgress DiffReportInProgress:
      - >-
        `Applied`, `DiffReported`
      - The member has yet to report, or an earlier placement of this name is still being removed there
    NotAllWorkHaveBeenApplied NotAllWorkHaveDiffReported NotAllWorkAreAvailable:
      - >-
        `Applied`, `DiffReported`, `Available`
      - >-
        The message names the first [object](#objects-on-a-member), and `failedPlacements` lists up to 100 that are not
        applied or available
    NotAllWorkAreAvailabilityTrackable:
      - >-
        `Available`, `True`
      - Some objects are taken on trust, after `unavailablePeriodSeconds`
    StatusSyncFailed:
      - >-
        `ClusterResourcePlacementStatusSynced`
      - The status cannot be copied into the selected namespace. Create that, or lift what refuses the write.

- title: Works
  introduction: >-
    In the conditions of a Work.
  columns: ["Meaning"]
  reasons:
    SomeManifestsAreNotApplied SomeManifestsAreNotAvailable SomeManifestsHaveNotReportedDiff:
      - >-
        `status.manifestConditions` has a reason for [each object](#objects-on-a-member)
    WorkNotTrackable:
      - All is applied, and the availability of some objects cannot be tracked
    Oversized:
      - >-
        With `StatusTrimmed=True`: details are left out so that the Work fits. Look at the objects on the member.

- title: Member clusters
  introduction: >-
    `fleetctl get clusters` sums these up as a [state](../clusters.md#check-on-a-cluster).
  columns: ["Condition", "Meaning, and what to do"]
  reasons:
    MemberClusterNotReadyToJoin:
      - >-
        `ReadyToJoin`
      - >-
        The name [cannot be used](../clusters.md), the hub cannot set up its namespace and rights, or the agent has
        left. The message says which.
    MemberClusterJoinStateUnknown:
      - >-
        `Joined`
      - >-
        The agent has not reported. Read its log. If its pods need another address for the hub, run `fleetctl join NAME
        --hub-server URL`. If it says `TLS failed`, add [`--hub-ca
        FILE`](../clusters.md#give-the-agent-another-address-for-the-hub).
    MemberClusterLeft InternalMemberClusterLeft:
      - >-
        `Joined`
      - The agent has left, and the MemberCluster is about to go
    InternalMemberClusterFailedToLeave:
      - The agent's `Joined`
      - It could not release its Works, and tries again. `fleetctl leave NAME --force` does not wait.
    InternalMemberClusterUnhealthy:
      - The agent's `Healthy`
      - The member's own API server fails its check. Mend that.
    AnotherClusterUsesName:
      - >-
        `IdentityConflict`, with an event
      - >-
        A [second cluster](../clusters.md#replace-a-cluster) runs an agent under this name, and applies nothing. Stop
        that agent, or accept it with `fleetctl join NAME --force`.
    Degraded:
      - >-
        `NamespaceCollectionSucceeded`
      - The member has too many namespaces to [report](kinds.md#memberclusterstatus) them all
    FailedToStart FailedToCollect TimedOut:
      - >-
        `ClusterPropertyProviderStarted`, `ClusterPropertyCollectionSucceeded`
      - A [property provider](../plugins.md#report-a-property-of-your-own) failed. The message has its error.
    MemberAgentReportedNoStatus MemberAgentReportedNoHealthInfo MemberAgentHeartbeatLost MemberClusterAPIServerUnhealthy:
      - A ClusterProfile's `ControlPlaneHealthy`
      - The agent has not reported, has fallen silent, or finds its API server unhealthy

- title: Staged runs
  introduction: >-
    `fleetctl run status RUN` shows what each stage waits for. A run that has ended has `Progressing=False`.
  columns: ["Meaning", "What to do"]
  reasons:
    UpdateRunWaitingToInitialize:
      - >-
        An event: the placement, the strategy or the scheduler's decision is [not there
        yet](../staged-updates.md#start-a-run-from-git)
      - Create what it names
    UpdateRunInitializedFailed:
      - It could not be planned, and has changed nothing
      - Mend the cause, and start a new run
    UpdateRunWaiting StageUpdatingWaiting:
      - An approval, a timed wait or an analysis is due
      - >-
        `fleetctl approve RUN`, or wait
    ApprovalIgnored:
      - >-
        An event: the [approval](../staged-updates.md#approve-a-stage) lacks the request's `observedGeneration`
      - Use `fleetctl approve RUN`
    UpdateRunStuck:
      - A cluster has been updating for 5 minutes. Without a `progressDeadline`, the run waits without limit.
      - Mend the cluster, or start a run with a good revision
    UpdateRunStopping StageUpdatingStopping:
      - It was stopped, and the clusters that had started are finishing
      - Wait
    UpdateRunStopped StageUpdatingStopped:
      - It is stopped
      - >-
        `fleetctl run resume RUN`
    UpdateRunFailed StageUpdatingFailed ClusterUpdatingFailed:
      - >-
        The release [has failed](../pipelines.md#roll-back), or something [changed under the
        run](../staged-updates.md#when-something-changes-during-a-run)
      - Mend the cause, and start a new run
    UpdateRunSuperseded:
      - A newer change, a newer run or an undo has taken its place
      - Nothing
    UpdateRunUnproven StageUpdatingUnproven:
      - None of the stage's clusters is left to judge the release by
      - Give the stage a cluster
    StageUpdatingSkippedNoClusters:
      - The stage matched no cluster, and was skipped with its approvals
      - Check its `labelSelector`

- title: Evictions
  introduction: >-
    An eviction is judged once, so mend the cause and create another.
  columns: ["Meaning", "What to do"]
  reasons:
    ClusterResourcePlacementEvictionInvalid:
      - The placement is missing, being deleted or `PickFixed`, or has not exactly one binding there
      - Correct the names. For `PickFixed`, edit `clusterNames`.
    ClusterResourcePlacementEvictionNotExecuted:
      - The budget has no room or does not suit, or nothing runs there yet
      - Wait until more copies are available, or change the budget
    NotEvicted:
      - The event that goes with either
      - Follow its advice
    InvalidBudget:
      - >-
        An event on a budget that does not [suit its placement](../eviction.md#keep-enough-copies-serving), and so
        blocks every eviction
      - Use `minAvailable` with a whole number

- title: Scheduling
  introduction: >-
    Of tenants, gangs, groups, reservations, profiles and descheduling policies.
  columns: ["On", "Meaning, and what to do"]
  reasons:
    InvalidTenant NamespaceShared NoNamespaces:
      - Tenant, `Valid`
      - >-
        A selector is wrong, another Tenant matches one of its namespaces, or none has its labels. Correct the selector
        or the labels.
    LimitExceeded:
      - Tenant, `Violated`
      - It was [narrowed](../teams.md#what-the-limits-do), and the placements named still run. Move or shrink them.
    Waiting TimedOut:
      - PlacementGang, `Admitted`
      - >-
        It has [too few members or no room](../gangs-and-groups.md#start-together-or-not-at-all). Create the others,
        free room, or lower `minMembers`. The timeout also gives a warning event.
    CreatingBindings:
      - PlacementGang, `Released`
      - It is admitted. If this lasts, read its members' events.
    LimitExceeded NotColocated:
      - PlacementGroup, `Violated`
      - >-
        A rule or a label changed after scheduling. Evict a copy, or use the trigger `GroupViolated`.
    Pending:
      - CapacityReservation, as its phase
      - It holds nothing yet. `status.message` says why; free that room, or reserve less.
    Expired:
      - CapacityReservation, as its phase
      - >-
        Nobody [claimed](../capacity.md#book-room-ahead) it in time. Check `key` and `ownerNamespace`, and create
        another.
    InvalidProfile:
      - SchedulerProfile, `Valid`
      - Correct the plugin's name or `args`, or [install it](../plugins.md#write-a-scheduler-plugin) on the hub
    InvalidPolicy:
      - DeschedulingPolicy, `Valid`
      - It moves nothing. Correct what the message names.
    Frozen:
      - DeschedulingPolicy, as an event
      - As `MostClustersSilent`
    WithinLimits FleetInContact:
      - The conditions `Violated` and `Frozen`, when False
      - All is well
    MostClustersSilent:
      - DeschedulingPolicy, `Frozen`
      - >-
        [The brake](../failover.md#when-most-clusters-fall-silent) holds. Check the hub's own network first.
    Blocked:
      - A move, as its phase
      - It has no destination or no budget, or the brake holds. `fleetctl get moves` says which.
    MoveStalled:
      - Placement, as an event
      - >-
        The replacement is not available, or the budget [holds the old copy](../failover.md#how-a-move-goes). Mend the
        one or loosen the other.

- title: Other warning events
  introduction: >-
    A placement also gets one when `Ready` turns to a reason that needs a person.
  columns: ["On", "Meaning, and what to do"]
  reasons:
    DecisionNotPublished:
      - Placement
      - >-
        Its [clusters cannot be published](../gitops.md#let-fleet-choose-argo-cds-clusters). Check the namespace in its
        annotation.
    AffinityNoLongerMet:
      - Placement
      - >-
        Clusters that it runs on no longer match its affinity, so its next policy edit would drop them. Put their labels
        back, or edit the policy.
    BindingRefused:
      - Placement
      - The hub's API server refuses the scheduler's write. Lift the quota or policy in the message.
    SchedulerPluginFailed:
      - Placement
      - A [plugin](../plugins.md) raised. Mend it, or take it out of the profile.
    OverrideMatchesNothing:
      - Override
      - >-
        No placement's latest revision holds an object that it names. Check the name, the API version and `placement`.
    OverrideMatchesNoCluster:
      - Override
      - None of its rules matches a member. A rule with no `clusterSelector` matches none.
    InvalidRule Duplicate:
      - HealthRule
      - >-
        An expression does not compile, or another rule is for the same kind. Its `Accepted` condition has the details.
    RepeatedReverts PointerMatchesNothing:
      - Placement
      - >-
        Something on a member keeps changing a field, or a pointer is misspelt. See [member
        fields](../autoscaling.md#leave-other-fields-to-the-member).
    CleanupRefused:
      - Placement
      - A member refuses to let a finished Job have its TTL. The agent keeps trying.
    ReservedNamespace:
      - Placement
      - A manifest gives labels to a namespace that Fleet does not take over. Set them on the member.
    OverridesOverlap:
      - Override
      - Two name the same object. Both apply, [in order](../overrides.md).
    SnapshotFailed:
      - Override
      - Its snapshot cannot be stored, which holds the rollout. Lift what refuses the write.
    PlacementMissing:
      - Binding
      - Its placement does not exist. Create that, or delete the binding to empty the cluster.
    DuplicateEnvelopeWorks:
      - Binding
      - An envelope has two Works. Delete the one that applies nothing.
    BindingMissing:
      - Work
      - >-
        Its binding was edited or deleted by force, so its objects are no longer updated. To remove them, set its
        annotation `fleetctl.dev/removal-decided` to its UID and delete it.
    LeftOverNotRemoved:
      - Work
      - >-
        The member refuses to delete an object, what the object holds cannot be listed, or it holds objects of a
        placement whose Works are incomplete. The agent keeps trying; mend what the message names.
    MemberClusterForceDeleted:
      - MemberCluster
      - Its agent did not acknowledge the leave. Remove the agent with `fleetctl leave NAME --member-only`.
    NamespaceStuck:
      - MemberCluster
      - A finalizer of something else holds its namespace on the hub. Remove that.

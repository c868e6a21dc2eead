# What the capture applies to the hub. Between them, these make Fleet write every kind that it can.

# `shop`: overrides, both envelopes, a copied status, and text that JSON can spell in more than one way.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data: {greeting: "<b>Grüße</b> & welcome", where: unknown}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: shop}
data: {password: ZXhhbXBsZQ==}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - {name: web, image: "nginx:1.27", resources: {requests: {cpu: 250m}}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ResourceEnvelope
metadata: {name: limits-under-a-name-that-is-too-long-to-be-the-value-of-a-label-as-it-is, namespace: shop}
data:
  quota:
    apiVersion: v1
    kind: ResourceQuota
    metadata: {name: pods, namespace: shop}
    spec: {hard: {pods: "20"}}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourceEnvelope
metadata: {name: roles}
data:
  reader:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: shop-reader}
    rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ResourceOverride
metadata: {name: where, namespace: shop}
spec:
  placement: {name: shop}
  resourceSelectors: [{group: "", version: v1, kind: ConfigMap, name: settings}]
  policy:
    overrideRules:
      - clusterSelector: {clusterSelectorTerms: []}
        jsonPatchOverrides:
          - {op: replace, path: /data/where, value: "${MEMBER-CLUSTER-NAME} in ${MEMBER-CLUSTER-LABEL-KEY-env}"}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourceOverride
metadata: {name: no-reader-in-prod}
spec:
  clusterResourceSelectors: [{group: rbac.authorization.k8s.io, version: v1, kind: ClusterRole, name: shop-reader}]
  policy:
    overrideRules:
      - clusterSelector: {clusterSelectorTerms: [{labelSelector: {matchLabels: {env: prod}}}]}
        overrideType: Delete
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: shop}
spec:
  resourceSelectors:
    - {group: "", version: v1, kind: Namespace, name: shop}
    - {group: placement.kubernetes-fleet.io, version: v1beta1, kind: ClusterResourceEnvelope, name: roles}
  revisionHistoryLimit: 1
  statusReportingScope: NamespaceAccessible
  strategy: {rollingUpdate: {unavailablePeriodSeconds: 0}}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacementDisruptionBudget
metadata: {name: shop}
spec: {minAvailable: 2}
---
# `bulk`: a revision in two parts, applied on the server's side.
apiVersion: v1
kind: Namespace
metadata: {name: bulk}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: first, namespace: bulk}
data: {filling: "@BALLAST@"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: second, namespace: bulk}
data: {filling: "@BALLAST@"}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: bulk}
spec:
  resourceSelectors: [{group: "", version: v1, kind: Namespace, name: bulk}]
  policy: {placementType: PickFixed, clusterNames: [member-1]}
  strategy: {applyStrategy: {type: ServerSideApply}}
---
# `team`: a staged run that has ended, and in its namespace a tenant's placement with a run that waits.
apiVersion: v1
kind: Namespace
metadata: {name: team}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: team}
spec:
  resourceSelectors: [{group: "", version: v1, kind: Namespace, name: team, selectionScope: NamespaceOnly}]
  strategy: {type: External}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterStagedUpdateStrategy
metadata: {name: canary}
spec:
  stages:
    - {name: staging, labelSelector: {matchLabels: {env: staging}}, afterStageTasks: [{type: Approval}]}
    - {name: prod, labelSelector: {matchLabels: {env: prod}}}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: StagedUpdateStrategy
metadata: {name: canary, namespace: team}
spec:
  stages:
    - {name: staging, labelSelector: {matchLabels: {env: staging}}, afterStageTasks: [{type: Approval}]}
    - {name: prod, labelSelector: {matchLabels: {env: prod}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: flags, namespace: team}
data: {beta: "on"}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ResourcePlacement
metadata: {name: flags.v1, namespace: team}
spec:
  resourceSelectors: [{group: "", version: v1, kind: ConfigMap, name: flags}]
  strategy:
    type: External
    reportBackStrategy: {type: Mirror, destination: WorkAPI}
---
# `trainer`: every part of a policy, and a reservation that it consumes.
apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: SchedulerProfile
metadata: {name: thrifty}
spec: {plugins: [{name: LeastFree, weight: 2}]}
---
apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: PlacementGang
metadata: {name: training}
spec: {minMembers: 1}
---
apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: PlacementGroup
metadata: {name: apart}
spec: {limits: [{max: 1}]}
---
apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: CapacityReservation
metadata: {name: for-later}
spec: {clusterName: member-1, requests: {cpu: "3"}, key: later, ttlSeconds: 3600}
---
apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: CapacityReservation
metadata: {name: trainer}
spec: {clusterName: member-2, requests: {cpu: "4", memory: 1Gi}, key: trainer, ttlSeconds: 3600}
---
apiVersion: v1
kind: Namespace
metadata: {name: trainer}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: trainer}
spec:
  resourceSelectors: [{group: "", version: v1, kind: Namespace, name: trainer}]
  policy:
    placementType: PickN
    numberOfClusters: 1
    affinity:
      clusterAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          clusterSelectorTerms:
            - labelSelector: {matchExpressions: [{key: env, operator: In, values: [prod]}]}
              propertySelector: {matchExpressions: [{name: kubernetes-fleet.io/node-count, operator: Ge, values: ["2"]}]}
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 20
            preference: {propertySorter: {name: kubernetes-fleet.io/node-count, sortOrder: Descending}}
    topologySpreadConstraints: [{topologyKey: env, maxSkew: 1}]
    tolerations: [{key: gpu, operator: Exists}]
    profile: thrifty
    priority: 5
    requests: {cpu: "4", memory: 1Gi}
    reservation: {key: trainer, retain: true, ttlSeconds: 600}
    gang: training
    groups: [apart]
---
# `mover`: a move that stays half done, because its image is broken on the cluster that it moves to.
apiVersion: v1
kind: Namespace
metadata: {name: mover}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: mover}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - {name: web, image: "nginx:1.27"}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ResourceOverride
metadata: {name: broken-in-prod, namespace: mover}
spec:
  resourceSelectors: [{group: apps, version: v1, kind: Deployment, name: web}]
  policy:
    overrideRules:
      - clusterSelector: {clusterSelectorTerms: [{labelSelector: {matchLabels: {env: prod}}}]}
        jsonPatchOverrides: [{op: replace, path: /spec/template/spec/containers/0/image, value: "nginx:broken"}]
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: mover, labels: {moves: "yes"}}
spec:
  resourceSelectors: [{group: "", version: v1, kind: Namespace, name: mover}]
  policy:
    placementType: PickN
    numberOfClusters: 1
    affinity:
      clusterAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          clusterSelectorTerms: [{labelSelector: {matchLabels: {movers: welcome}}}]
---
apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: DeschedulingPolicy
metadata: {name: movers}
spec:
  placementSelector: {matchLabels: {moves: "yes"}}
  triggers: [AffinityViolated]
  tolerationSeconds: 0
---
# `addon`: the Bundle that the scene makes of chart.yaml, a rule of health, and clusters that are published.
apiVersion: v1
kind: Namespace
metadata: {name: decisions}
---
apiVersion: delivery.fleetctl.dev/v1alpha1
kind: HealthRule
metadata: {name: certificates}
spec:
  group: cert-manager.io
  kind: Certificate
  inProgress: "!has(status.phase)"
  failed: status.phase == 'Failed'
  current: status.phase == 'Issued'
  message: status.phase
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: addon
  annotations: {fleetctl.dev/publish-decision: decisions, fleetctl.dev/protect: "true"}
spec:
  resourceSelectors: [{group: delivery.fleetctl.dev, version: v1alpha1, kind: Bundle, name: addon}]
  strategy: {rollingUpdate: {unavailablePeriodSeconds: 0}}
---
# `split`: replicas that are divided, scaled and summed, after a dependency and with the newer overrides.
apiVersion: v1
kind: Namespace
metadata: {name: split}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: split, labels: {tier: front}}
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - {name: web, image: "registry.example.com/web:1", resources: {requests: {cpu: 100m}}}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ResourceOverride
metadata: {name: mirrored, namespace: split}
spec:
  resourceSelectors: [{group: apps, version: v1, kind: Deployment, labelSelector: {matchLabels: {tier: front}}}]
  policy:
    overrideRules:
      - clusterSelector: {clusterSelectorTerms: []}
        mergePatch: {metadata: {labels: {cluster: "${MEMBER-CLUSTER-NAME}"}}}
      - clusterSelector: {clusterSelectorTerms: []}
        images: [{from: registry.example.com/, to: mirror.example.com/}]
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: split}
spec:
  dependsOn: [{name: addon}]
  resourceSelectors: [{group: "", version: v1, kind: Namespace, name: split}]
  policy:
    placementType: PickAll
    affinity:
      clusterAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          clusterSelectorTerms: [{celSelector: {expressions: ["'env' in cluster.labels"]}}]
    replicas:
      divide: Weighted
      clusters: [{selector: {matchLabels: {env: prod}}, weight: 2, min: 1, max: 20}]
      failback: {after: 10m}
  strategy:
    rollingUpdate: {unavailablePeriodSeconds: 0, progressDeadline: 1h, onFailure: Rollback}
    reportBackStrategy: {type: Aggregate}
---
# `piped`: a pipeline whose second release fails its analysis, and is rolled back.
apiVersion: v1
kind: Namespace
metadata: {name: piped}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: piped}
data: {edition: first}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterStagedUpdateStrategy
metadata: {name: guarded}
spec:
  stages:
    - name: staging
      labelSelector: {matchLabels: {env: staging}}
      progressDeadline: 1h
      maxFailures: 0
      afterStageTasks:
        - type: Analysis
          analysis: {provider: metrics, query: error_ratio, max: "0.01", interval: 1s, count: 2}
    - {name: prod, labelSelector: {matchLabels: {env: prod}}}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: piped}
spec:
  resourceSelectors: [{group: "", version: v1, kind: Namespace, name: piped}]
  strategy:
    type: External
    pipeline: {strategyName: guarded, onFailure: Rollback}
---
# `undone`: a release that drops an object, and that a person takes back.
apiVersion: v1
kind: Namespace
metadata: {name: undone}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: undone}
data: {edition: first}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra, namespace: undone}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: undone, annotations: {kubernetes.io/change-cause: tidying}}
spec:
  resourceSelectors: [{group: "", version: v1, kind: Namespace, name: undone}]
  policy: {placementType: PickFixed, clusterNames: [member-1]}
---
# `paused` and `frozen`: an update that waits for a person, and one that waits for a window.
apiVersion: v1
kind: Namespace
metadata: {name: paused}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: paused}
data: {edition: first}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: paused}
spec:
  resourceSelectors: [{group: "", version: v1, kind: Namespace, name: paused}]
---
apiVersion: delivery.fleetctl.dev/v1alpha1
kind: MaintenanceWindow
metadata: {name: freeze}
spec:
  type: Deny
  placementSelector: {matchLabels: {windows: "yes"}}
  from: "2020-01-01T00:00:00Z"
  until: "2100-01-01T00:00:00Z"
---
apiVersion: delivery.fleetctl.dev/v1alpha1
kind: MaintenanceWindow
metadata: {name: weeknights}
spec:
  clusterSelector: {matchLabels: {env: prod}}
  placementSelector: {matchLabels: {windows: "yes"}}
  schedule: "0 22 * * 1-4"
  duration: 4h
  timeZone: Europe/Berlin
---
apiVersion: v1
kind: Namespace
metadata: {name: frozen}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: frozen}
data: {edition: first}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: frozen, labels: {windows: "yes"}}
spec:
  resourceSelectors: [{group: "", version: v1, kind: Namespace, name: frozen}]
---
# `held`: a typo in its affinity would leave it on no cluster.
apiVersion: v1
kind: Namespace
metadata: {name: held}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: held}
spec:
  resourceSelectors: [{group: "", version: v1, kind: Namespace, name: held}]
  policy: {placementType: PickAll}
---
# `store`: it is deleted, and its claim stays.
apiVersion: v1
kind: Namespace
metadata: {name: store}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: store}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: store}
spec:
  resourceSelectors: [{group: "", version: v1, kind: Namespace, name: store}]
  policy: {placementType: PickFixed, clusterNames: [member-1]}
---
# `payments`: a Tenant, whose placement is charged to its quota and written as its account.
apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: Tenant
metadata: {name: payments}
spec:
  namespaceSelector: {matchLabels: {team: payments}}
  clusterSelector: {matchLabels: {env: prod}}
  quota: {cpu: "2"}
  maxPriority: 100
  tolerations: [{key: gpu, operator: Exists}]
  serviceAccountName: deployer
---
apiVersion: v1
kind: Namespace
metadata: {name: payments, labels: {team: payments}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: rates, namespace: payments}
data: {fee: "2"}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ResourcePlacement
metadata: {name: rates, namespace: payments}
spec:
  resourceSelectors: [{group: "", version: v1, kind: ConfigMap, name: rates}]
  policy: {placementType: PickN, numberOfClusters: 1, requests: {cpu: 500m}}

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

# Runs `checkout` on one production cluster, and moves it when that cluster has been silent for 15 seconds.
apiVersion: v1
kind: Namespace
metadata:
  name: checkout
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: checkout
spec:
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
        - {name: web, image: "nginx:1.27"}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: checkout
  labels: {tier: web}
spec:
  resourceSelectors:
    - {group: "", version: v1, kind: Namespace, name: checkout}
  policy:
    placementType: PickN
    numberOfClusters: 1
    affinity:
      clusterAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          clusterSelectorTerms:
            - labelSelector:
                matchLabels: {env: prod}
---
apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: DeschedulingPolicy
metadata:
  name: web-failover
spec:
  placementSelector:
    matchLabels: {tier: web}
  triggers: [ClusterUnreachable]
  tolerationSeconds: 15

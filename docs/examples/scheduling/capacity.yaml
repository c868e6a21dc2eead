# Books room on member-1 for `trainer`, which claims it and keeps it for ten minutes after it is deleted.
apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: CapacityReservation
metadata:
  name: trainer
spec:
  clusterName: member-1
  requests: {cpu: "12"}
  key: trainer
  ttlSeconds: 3600
---
apiVersion: v1
kind: Namespace
metadata:
  name: trainer
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: trainer
spec:
  resourceSelectors:
    - {group: "", version: v1, kind: Namespace, name: trainer}
  policy:
    placementType: PickN
    numberOfClusters: 1
    requests: {cpu: "12", memory: 16Gi}
    reservation: {retain: true, ttlSeconds: 600}

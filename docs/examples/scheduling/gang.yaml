# The API and its database get clusters together or not at all.
apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: PlacementGang
metadata:
  name: orders
spec: {minMembers: 2, timeoutSeconds: 300}
---
apiVersion: v1
kind: Namespace
metadata:
  name: orders-api
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: orders-api
spec:
  resourceSelectors:
    - {group: "", version: v1, kind: Namespace, name: orders-api}
  policy:
    placementType: PickN
    numberOfClusters: 1
    gang: orders
    profile: spread
    requests: {cpu: "2"}
---
apiVersion: v1
kind: Namespace
metadata:
  name: orders-db
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: orders-db
spec:
  resourceSelectors:
    - {group: "", version: v1, kind: Namespace, name: orders-db}
  policy:
    placementType: PickN
    numberOfClusters: 1
    gang: orders
    profile: pack
    requests: {cpu: "4", memory: 8Gi}

# A primary and its replica never share a cluster, and share a region only if they must.
apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: PlacementGroup
metadata:
  name: postgres
spec:
  limits:
    - {max: 1}
    - {topologyKey: topology.kubernetes.io/region, max: 1, whenUnsatisfiable: ScheduleAnyway}
---
apiVersion: v1
kind: Namespace
metadata:
  name: postgres-primary
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: postgres-primary
spec:
  resourceSelectors:
    - {group: "", version: v1, kind: Namespace, name: postgres-primary}
  policy:
    placementType: PickN
    numberOfClusters: 1
    groups: [postgres]
---
apiVersion: v1
kind: Namespace
metadata:
  name: postgres-replica
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: postgres-replica
spec:
  resourceSelectors:
    - {group: "", version: v1, kind: Namespace, name: postgres-replica}
  policy:
    placementType: PickN
    numberOfClusters: 1
    groups: [postgres]

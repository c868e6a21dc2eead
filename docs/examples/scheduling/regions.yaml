# Two clusters in different regions, with at least two nodes each, and in production if possible.
apiVersion: v1
kind: Namespace
metadata:
  name: storefront
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: storefront
spec:
  resourceSelectors:
    - {group: "", version: v1, kind: Namespace, name: storefront}
  policy:
    placementType: PickN
    numberOfClusters: 2
    affinity:
      clusterAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          clusterSelectorTerms:
            - propertySelector:
                matchExpressions:
                  - {name: kubernetes-fleet.io/node-count, operator: Ge, values: ["2"]}
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 50
            preference:
              labelSelector:
                matchLabels: {env: prod}
    topologySpreadConstraints:
      - {topologyKey: topology.kubernetes.io/region, maxSkew: 1}

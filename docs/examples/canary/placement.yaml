# The scheduler chooses the clusters, but nothing reaches them until a run rolls it out.
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: checkout
spec:
  resourceSelectors:
    - {group: "", version: v1, kind: Namespace, name: checkout}
  strategy:
    type: External

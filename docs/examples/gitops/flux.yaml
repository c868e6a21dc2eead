apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop
  namespace: flux-system
spec:
  interval: 5m
  timeout: 10m
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./manifests
  prune: true
  # Not `wait: true`, which would also wait for the hub's Deployments. They never get pods.
  healthChecks:
    - {apiVersion: placement.kubernetes-fleet.io/v1beta1, kind: ClusterResourcePlacement, name: shop}
  healthCheckExprs:
    - apiVersion: placement.kubernetes-fleet.io/v1beta1
      kind: ClusterResourcePlacement
      current: >-
        status.conditions.exists(c,
          c.type == 'Ready' && c.observedGeneration == metadata.generation && c.status == 'True')
      failed: >-
        status.conditions.exists(c,
          c.type == 'Ready' && c.observedGeneration == metadata.generation
          && c.reason in ['DivisionFailed', 'OverriddenFailed', 'RemovalHeld', 'RolledBack', 'RolloutFailed', 'SnapshotFailed'])

apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterStagedUpdateStrategy
metadata:
  name: canary
spec:
  stages:
    - name: canary
      labelSelector:
        matchLabels: {env: staging}
      afterStageTasks:
        - {type: TimedWait, waitTime: 2s}  # More like 1h in earnest.
        - {type: Approval}
    - name: east
      labelSelector:
        matchLabels: {env: prod, topology.kubernetes.io/region: east}
      maxConcurrency: 50%
    - name: west
      labelSelector:
        matchLabels: {env: prod, topology.kubernetes.io/region: west}
      maxConcurrency: 50%

# Lists every copy that breaks a hard rule and where it would go, and moves nothing.
apiVersion: scheduling.fleetctl.dev/v1alpha1
kind: DeschedulingPolicy
metadata:
  name: audit
spec:
  placementSelector: {}
  triggers: [AffinityViolated, TaintNotTolerated, SpreadViolated, GroupViolated]
  tolerationSeconds: 0
  dryRun: true

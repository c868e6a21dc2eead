# What the scene gives to `fleetctl bundle`: a hook that becomes a wave, and a workload with every directive.
apiVersion: v1
kind: Namespace
metadata: {name: addon}
---
apiVersion: v1
kind: Secret
metadata: {name: login, annotations: {fleetctl.dev/keep: "true"}}
data: {password: ZXhhbXBsZQ==}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: "migrate:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
  annotations:
    fleetctl.dev/restart-on-change: "true"
    fleetctl.dev/recreate: OnImmutableChange
    fleetctl.dev/member-fields: /spec/replicas
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      containers: [{name: agent, image: "agent:1", envFrom: [{secretRef: {name: login}}]}]

# Kubernetes adds these to its roles view, edit and admin.
# view leaves out snapshots, envelopes and overrides, which can hold the data of Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleet-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [placement.kubernetes-fleet.io]
    resources: [resourceplacements, resourcebindings, stagedupdateruns, stagedupdatestrategies, approvalrequests]
    verbs: [get, list, watch]
  - apiGroups: [delivery.fleetctl.dev]
    resources: [clusterdecisions]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleet-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [placement.kubernetes-fleet.io]
    resources: [resourceplacements, resourceoverrides, resourceenvelopes, stagedupdateruns, stagedupdatestrategies]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [placement.kubernetes-fleet.io]
    resources: [resourcesnapshots, resourceoverridesnapshots, schedulingpolicysnapshots, clusterresourceplacementstatuses]
    verbs: [get, list, watch]
  - apiGroups: [placement.kubernetes-fleet.io]
    resources: [approvalrequests/status]
    verbs: [update, patch]

# Fleet chooses the clusters, and Argo CD deploys to them.
apiVersion: v1
kind: Namespace
metadata: {name: guestbook}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata:
  name: guestbook
  annotations: {fleetctl.dev/publish-decision: argocd}
spec:
  resourceSelectors:
    - {group: "", version: v1, kind: Namespace, name: guestbook}
  policy: {placementType: PickN, numberOfClusters: 1}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: fleet-decisions, namespace: argocd}
data:
  apiVersion: delivery.fleetctl.dev/v1alpha1
  kind: clusterdecisions
  statusListKey: decisions
  matchKey: clusterName
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fleet-decisions, namespace: argocd}
rules:
  - {apiGroups: [delivery.fleetctl.dev], resources: [clusterdecisions], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fleet-decisions, namespace: argocd}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fleet-decisions}
subjects:
  - {kind: ServiceAccount, name: argocd-applicationset-controller, namespace: argocd}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: guestbook, namespace: argocd}
spec:
  generators:
    - clusterDecisionResource: {configMapRef: fleet-decisions, name: guestbook, requeueAfterSeconds: 10}
  template:
    metadata: {name: "guestbook-{{name}}"}
    spec:
      project: default
      source: {repoURL: "https://git.invalid/guestbook.git", path: .} # Your repository.
      destination: {name: "{{name}}", namespace: guestbook}

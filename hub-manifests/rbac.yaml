apiVersion: v1
kind: ServiceAccount
metadata:
  name: fleet-hub
  namespace: fleet-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fleet-hub
rules:
  # A placement can select any kind, Secrets included.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [cluster.kubernetes-fleet.io, placement.kubernetes-fleet.io, scheduling.fleetctl.dev, delivery.fleetctl.dev]
    resources: ["*"]
    verbs: ["*"]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [clusterprofiles, clusterprofiles/status, placementdecisions]
    verbs: ["*"]
  # Each member gets a namespace, and a Role there that names groups which the hub itself cannot write.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    verbs: [create, update, patch, delete, escalate, bind]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [create, update, patch, delete]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, update, patch]
  # reportBackStrategy copies a member's status onto the original object, whatever its kind.
  - apiGroups: ["*"]
    resources: ["*/status"]
    verbs: [update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fleet-hub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fleet-hub}
subjects:
  - {kind: ServiceAccount, name: fleet-hub, namespace: fleet-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fleet-hub-leader-election
  namespace: fleet-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fleet-hub-leader-election
  namespace: fleet-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fleet-hub-leader-election}
subjects:
  - {kind: ServiceAccount, name: fleet-hub, namespace: fleet-system}

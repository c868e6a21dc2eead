apiVersion: v1
kind: ServiceAccount
metadata:
  name: fleet-member
  namespace: fleet-system
---
# The agent applies whatever is placed on this cluster, including CRDs and RBAC. Kubernetes lets nobody grant a right
# that they lack, so no smaller role covers every placement. If you bind a smaller one, the objects that it does not
# cover fail to apply, and the placement's status names them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fleet-member
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects:
  - {kind: ServiceAccount, name: fleet-member, namespace: fleet-system}

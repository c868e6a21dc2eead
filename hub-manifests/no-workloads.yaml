# Keeps workloads from running on the hub: a Deployment is accepted and can be placed, but gets no pods here.
# Leave this file out of kustomization.yaml if the hub cluster also runs other software.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: deny-pods-and-replicasets-outside-reserved-namespaces
  labels:
    app.kubernetes.io/managed-by: fleet-hub-agent
    app.kubernetes.io/part-of: fleet
    app.kubernetes.io/component: admission-policy-manager
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE], resources: [pods]}
      - {apiGroups: [apps], apiVersions: ["*"], operations: [CREATE], resources: [replicasets]}
  validations:
    - expression: request.namespace.matches('^(fleet|kube)-')
      reason: Forbidden
      # Both of KubeFleet's wordings, since clients look for either.
      messageExpression: >-
        '%s %s/%s creation is disallowed in the fleet hub cluster: '.format(
          [request.kind.kind, request.namespace, object.metadata.name]
        ) + 'creating pods and replicas is disallowed in the fleet hub cluster outside fleet-* and kube-* namespaces'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: deny-pods-and-replicasets-outside-reserved-namespaces-binding
  labels:
    app.kubernetes.io/managed-by: fleet-hub-agent
    app.kubernetes.io/part-of: fleet
    app.kubernetes.io/component: admission-policy-manager
spec:
  policyName: deny-pods-and-replicasets-outside-reserved-namespaces
  validationActions: [Deny]

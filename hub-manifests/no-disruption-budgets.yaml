# Optional, and not listed in kustomization.yaml: makes users wrap PodDisruptionBudgets in a ResourceEnvelope.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fleet-no-disruption-budgets
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [policy], apiVersions: ["*"], operations: [CREATE], resources: [poddisruptionbudgets]}
  validations:
    - expression: request.namespace.matches('^(fleet|kube)-')
      reason: Forbidden
      message: a PodDisruptionBudget cannot be directly created in the hub cluster; wrap it in a ResourceEnvelope
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fleet-no-disruption-budgets
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  policyName: fleet-no-disruption-budgets
  validationActions: [Deny]

# An AppliedWork owns the objects that were placed, and its finalizer `orphan` has them released when it is deleted.
# kubectl's default deletion, and a foreground one, would remove that finalizer and delete them all.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fleet-protect-applied-works
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [placement.kubernetes-fleet.io]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [appliedworks]
  matchConditions:
    - name: protected
      expression: has(oldObject.metadata.finalizers) && 'orphan' in oldObject.metadata.finalizers
  validations:
    - expression: >-
        (!has(request.options.propagationPolicy) || request.options.propagationPolicy == 'Orphan')
        && (!has(request.options.orphanDependents) || request.options.orphanDependents == true)
      reason: Forbidden
      message: >-
        this would delete the objects that Fleet placed; add --cascade=orphan to keep them,
        or delete their placement on the hub
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fleet-protect-applied-works
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  policyName: fleet-protect-applied-works
  validationActions: [Deny]

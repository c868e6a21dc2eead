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
      - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE], resources: [persistentvolumeclaims]}
      - {apiGroups: [batch], apiVersions: ["*"], operations: [CREATE, DELETE], resources: [jobs]}
      - {apiGroups: [batch], apiVersions: ["*"], operations: [UPDATE], resources: [jobs/status]}
      - {apiGroups: ["*"], apiVersions: ["*"], operations: [UPDATE], resources: ["*/scale"]}
      - {apiGroups: [apps], apiVersions: ["*"], operations: [UPDATE], resources: [deployments/status, statefulsets/status, daemonsets/status]}
  matchConditions:
    - name: outside-reserved-namespaces
      expression: "!request.namespace.matches('^(fleet|kube)-')"
  variables:
    - name: user
      expression: request.userInfo.?username.orValue('').replace('system:serviceaccount:kube-system:', 'system:')
  validations:
    # Otherwise a Job's deadline would fail it here, and its TTL would then take it from every member.
    - expression: >-
        request.operation != 'UPDATE' || !(variables.user in ['system:job-controller', 'system:kube-controller-manager'])
        || !dyn(object).?status.?conditions.orValue([]).exists(c, c.type in ['FailureTarget', 'Failed'])
      reason: Forbidden
      message: a Job does not run in the fleet hub cluster, so it cannot fail there
    - expression: request.operation != 'DELETE' || variables.user != 'system:ttl-after-finished-controller'
      reason: Forbidden
      message: a Job in the fleet hub cluster stays for the members to run
    # A CronJob would add a Job that never ends at every turn, and a StatefulSet would take volumes that nothing uses.
    - expression: >-
        request.operation != 'CREATE' || !(request.resource.resource in ['jobs', 'persistentvolumeclaims'])
        || !(variables.user in ['system:cronjob-controller', 'system:statefulset-controller', 'system:kube-controller-manager'])
      reason: Forbidden
      message: workloads do not run in the fleet hub cluster, and get their Jobs and claims on the members
    # The new number would start a rollout that changes nothing.
    - expression: >-
        request.kind.kind != 'Scale' || !(variables.user in ['system:horizontal-pod-autoscaler', 'system:kube-controller-manager'])
      reason: Forbidden
      message: workloads do not run in the fleet hub cluster, and are scaled on the members
    - expression: >-
        request.resource.group != 'apps' || request.?subResource.orValue('') != 'status'
        || !variables.user.matches('^system:(deployment-controller|statefulset-controller|daemon-set-controller|kube-controller-manager)$')
        || !dyn(oldObject).?status.?conditions.orValue([]).exists(c, c.type == 'Aggregated')
      reason: Forbidden
      message: Fleet sums the status of this workload from the member clusters
    - expression: request.operation != 'CREATE' || !(request.resource.resource in ['pods', 'replicasets'])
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

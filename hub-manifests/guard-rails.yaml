# Guard rails stop people from changing Fleet's and Kubernetes' own objects by accident. They do not replace RBAC.
# docs/admission.md shows how to exempt more users.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fleet-guard-rails
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  failurePolicy: Fail
  # The bindings below narrow the namespaced rules to the guarded namespaces.
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [customresourcedefinitions]
      - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [namespaces]}
      - apiGroups: [cluster.kubernetes-fleet.io]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [memberclusters/status]
      - {apiGroups: ["*"], apiVersions: ["*"], operations: [DELETE], resources: ["*"], scope: Namespaced}
      - apiGroups:
          - ""
          - apps
          - autoscaling
          - batch
          - discovery.k8s.io
          - networking.k8s.io
          - policy
          - rbac.authorization.k8s.io
          - storage.k8s.io
          - cluster.kubernetes-fleet.io
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
        resources: [
          bindings, configmaps, endpoints, limitranges, podtemplates, secrets, serviceaccounts, serviceaccounts/token,
          persistentvolumeclaims, persistentvolumeclaims/status, pods, pods/status, services, services/status,
          replicationcontrollers, replicationcontrollers/status, resourcequotas, resourcequotas/status,
          controllerrevisions, daemonsets, daemonsets/status, deployments, deployments/status,
          replicasets, replicasets/status, statefulsets, statefulsets/status,
          horizontalpodautoscalers, horizontalpodautoscalers/status, cronjobs, cronjobs/status, jobs, jobs/status,
          endpointslices, ingresses, ingresses/status, networkpolicies,
          poddisruptionbudgets, poddisruptionbudgets/status, roles, rolebindings, csistoragecapacities,
          internalmemberclusters, internalmemberclusters/status
        ]
    excludeResourceRules:
      - {apiGroups: ["", events.k8s.io], apiVersions: ["*"], operations: ["*"], resources: [events]}
      # Left to RBAC: they are written too often to pay for a policy, which could not tell a member's identity anyway.
      - apiGroups: [placement.kubernetes-fleet.io]
        apiVersions: ["*"]
        operations: ["*"]
        resources: [works, resourcebindings]
  matchConditions:
    - name: not-an-admin
      expression: "!request.userInfo.?groups.orValue([]).exists(g, g in ['system:masters', 'kubeadm:cluster-admins'])"
    - name: not-trusted-unless-a-crd
      expression: >-
        request.resource.group == 'apiextensions.k8s.io'
        || !request.userInfo.?groups.orValue([]).exists(g, g in ['system:serviceaccounts', 'system:nodes'])
    # The names under which EKS, AKS, GKE and OpenShift run a cluster. Some of them install the multicluster CRDs.
    - name: not-the-provider-unless-fleets-crd
      expression: >-
        request.resource.group == 'apiextensions.k8s.io' && (
          !request.?name.orValue('').endsWith('.multicluster.x-k8s.io')
          || request.userInfo.username.startsWith('system:serviceaccount:')
        ) || !(request.userInfo.username != 'system:anonymous' && request.userInfo.username.matches(
          '^(system:|eks:|(aks-support|aksService|hcpService|service-[0-9]+@container-engine-robot[.]iam[.]gserviceaccount[.]com)$)'
        ))
    # Helm records the outcome after it has created this policy. If it could not, the release would stay pending.
    - name: not-the-end-of-a-helm-install
      expression: >-
        !(request.resource.group == '' && request.resource.resource == 'secrets' && request.operation == 'UPDATE'
        && dyn(oldObject).?type.orValue('') == 'helm.sh/release.v1'
        && dyn(oldObject).metadata.?labels.?status.orValue('').startsWith('pending-'))
    - name: not-left-to-the-service-account-policy
      expression: >-
        !(request.resource.group == '' && request.resource.resource == 'serviceaccounts'
        && request.namespace.matches('^(fleet|kube)-'))
  variables:
    # A request that deletes a collection has no name.
    - name: name
      expression: >-
        request.?name.orValue('') != '' ? request.name : (object == null ? oldObject : object).metadata.name
    - name: isNamespace
      expression: request.resource.group == '' && request.resource.resource == 'namespaces'
    - name: guarded
      expression: >-
        variables.isNamespace ? variables.name.matches('^(fleet|kube)-')
        : request.resource.group != 'apiextensions.k8s.io' || variables.name.split('.', 2)[1] in [
          'cluster.kubernetes-fleet.io', 'placement.kubernetes-fleet.io', 'scheduling.fleetctl.dev',
          'delivery.fleetctl.dev', 'multicluster.x-k8s.io'
        ]
    - name: groups
      expression: request.userInfo.?groups.orValue([])
  validations:
    - expression: "!variables.guarded"
      reason: Forbidden
      messageExpression: >-
        "user: '%s' in 'groups: [%s]' is not allowed to %s resource %s/%s, Kind=%s/%s: %s/%s".format([
          request.userInfo.username,
          size(variables.groups) > 10
            ? [variables.groups[0], variables.groups[1], variables.groups[2]].join(', ') + ',......'
            : variables.groups.join(' '),
          request.operation,
          request.requestKind.group, request.requestKind.version, request.requestKind.kind,
          request.?subResource.orValue(''),
          variables.isNamespace ? '' : request.?namespace.orValue(''), variables.name
        ])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fleet-guard-rails-cluster-scoped
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  policyName: fleet-guard-rails
  validationActions: [Deny]
  matchResources:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/*"], scope: Cluster}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fleet-guard-rails-system-namespaces
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  policyName: fleet-guard-rails
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: In
          values: [fleet-system, kube-system, kube-public, kube-node-lease]
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/*"], scope: Namespaced}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fleet-guard-rails-member-namespaces
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  policyName: fleet-guard-rails
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels:
        kubernetes-fleet.io/is-fleet-resource: "true"
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*/*"], scope: Namespaced}
    # Left to RBAC, because a member's identity can be any user.
    excludeResourceRules:
      - apiGroups: [cluster.kubernetes-fleet.io]
        apiVersions: ["*"]
        operations: ["*"]
        resources: [internalmemberclusters, internalmemberclusters/status]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: deny-serviceaccounts-and-tokenrequests-in-reserved-namespaces
  labels:
    app.kubernetes.io/managed-by: fleet-hub-agent
    app.kubernetes.io/part-of: fleet
    app.kubernetes.io/component: admission-policy-manager
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [serviceaccounts, serviceaccounts/token]
  matchConditions:
    - name: in-a-reserved-namespace
      expression: request.namespace.matches('^(fleet|kube)-')
  validations:
    - expression: >-
        request.userInfo.username != 'system:anonymous' && request.userInfo.username.matches(
          '^(system:|eks:|(aksService|hcpService|service-[0-9]+@container-engine-robot[.]iam[.]gserviceaccount[.]com)$)'
        )
        || request.userInfo.?groups.orValue([]).exists(g,
          g in ['system:masters', 'kubeadm:cluster-admins', 'system:serviceaccounts', 'system:nodes']
        )
      reason: Forbidden
      message: >-
        writing service accounts in reserved namespaces or requesting tokens from such service accounts is disallowed
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: deny-serviceaccounts-and-tokenrequests-in-reserved-namespaces-binding
  labels:
    app.kubernetes.io/managed-by: fleet-hub-agent
    app.kubernetes.io/part-of: fleet
    app.kubernetes.io/component: admission-policy-manager
spec:
  policyName: deny-serviceaccounts-and-tokenrequests-in-reserved-namespaces
  validationActions: [Deny]

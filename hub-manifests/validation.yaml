# The rules that do not fit in the CRDs: they walk lists of any length, or read untyped JSON.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fleet-validation
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [placement.kubernetes-fleet.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [clusterresourceplacements, resourceplacements, clusterresourceoverrides, resourceoverrides]
      - {apiGroups: [delivery.fleetctl.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [maintenancewindows]}
      - {apiGroups: [scheduling.fleetctl.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [tenants]}
  matchConditions:
    # So that an object which is already invalid still accepts labels and finalizers, and can be deleted.
    - name: spec-is-new
      expression: oldObject == null || object.spec != oldObject.spec && !has(oldObject.metadata.deletionTimestamp)
  # Kubernetes 1.30 cannot flatten lists, so each check yields text: empty, or its faults, each followed by "; ".
  variables:
    - name: labelName
      expression: "'[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?'"
    - name: prefix
      expression: "'([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?'"
    - name: labelKey
      expression: "'^' + variables.prefix + variables.labelName + '$'"
    - name: labelValue
      expression: "'^(' + variables.labelName + ')?$'"
    - name: propertyName
      expression: "'^' + variables.prefix + variables.labelName + '(/' + variables.labelName + ')*$'"

    - name: policy
      expression: dyn(object).spec.?policy.orValue({})
    - name: requiredTerms
      expression: >-
        variables.policy.?affinity.?clusterAffinity.?requiredDuringSchedulingIgnoredDuringExecution
        .?clusterSelectorTerms.orValue([])
    - name: preferredTerms
      expression: >-
        variables.policy.?affinity.?clusterAffinity.?preferredDuringSchedulingIgnoredDuringExecution.orValue([])
        .map(term, term.preference)
    - name: overrideRules
      expression: variables.policy.?overrideRules.orValue([])

    # Lists of things that may have a labelSelector, each with the name that messages give it.
    - name: selectorHolders
      expression: >-
        [
          [dyn('resource selector'), dyn(object).spec.?resourceSelectors.orValue([])],
          [dyn('resource selector'), dyn(object).spec.?clusterResourceSelectors.orValue([])],
          [dyn('cluster selector'), dyn(variables.requiredTerms)],
          [dyn('clusterSelector'), dyn([{'labelSelector': dyn(object).spec.?clusterSelector.orValue({})}])],
          [dyn('namespaceSelector'), dyn([{'labelSelector': dyn(object).spec.?namespaceSelector.orValue({})}])],
          [dyn('placementSelector'), dyn([{'labelSelector': dyn(object).spec.?placementSelector.orValue({})}])],
          [dyn('replicas selector'), dyn(variables.policy.?replicas.?clusters.orValue([]).map(entry,
            {'labelSelector': entry.?selector.orValue({})}
          ))],
          [dyn('preferred cluster selector'), dyn(variables.preferredTerms)]
        ] + variables.overrideRules.map(rule,
          [dyn('cluster selector'), rule.?clusterSelector.?clusterSelectorTerms.orValue([])]
        )
    - name: labelFaults
      expression: >-
        variables.selectorHolders.map(holders, holders[1].map(holder, has(holder.labelSelector),
          (
            holder.labelSelector.?matchExpressions.orValue([])
            + holder.labelSelector.?matchLabels.orValue({}).map(key,
              {'key': dyn(key), 'operator': dyn('In'), 'values': dyn([holder.labelSelector.matchLabels[key]])}
            )
          ).map(r,
            [
              !r.key.matches(variables.labelKey) || r.key.indexOf('/') > 253 ? 'that is not a legal label key'
              : !(r.operator in ['In', 'NotIn', 'Exists', 'DoesNotExist'])
                ? 'the operator must be In, NotIn, Exists or DoesNotExist'
              : (r.operator in ['In', 'NotIn']) != (size(r.?values.orValue([])) > 0)
                ? 'In and NotIn need values, and Exists and DoesNotExist take none'
              : r.?values.orValue([]).map(value, !value.matches(variables.labelValue),
                strings.quote(value) + ' is not a legal label value'
              ).join(', ')
            ].map(cause, cause != '',
              'the labelSelector in %s on %s is invalid: %s; '.format([holders[0], strings.quote(r.key), cause])
            ).join()
          ).join()
        ).join()).join()

    - name: requirementLists
      expression: variables.requiredTerms.map(term, term.?propertySelector.?matchExpressions.orValue([]))
    - name: propertyNameFaults
      expression: >-
        (
          variables.requirementLists
          + [variables.preferredTerms.map(term, has(term.propertySorter), term.propertySorter)]
        ).map(list, list.map(p,
          !p.name.matches(variables.propertyName) || p.name.indexOf('/') > 253
            ? 'property name %s is invalid: it must be label names joined by /; '.format([strings.quote(p.name)])
          : p.name.startsWith('resources.kubernetes-fleet.io/')
            && !p.name.matches('^[^/]*/(total|allocatable|available)-')
            ? 'property name %s is invalid: the / must be followed by total-, allocatable- or available-; '
              .format([strings.quote(p.name)])
          : ''
        ).join()).join()
    # The exponent is limited because comparing quantities expands it.
    - name: requirementFaults
      expression: >-
        variables.requirementLists.map(list, list.map(r,
          !(r.operator in ['Gt', 'Ge', 'Lt', 'Le', 'Eq', 'Ne'])
            ? 'the operator on property %s must be Gt, Ge, Lt, Le, Eq or Ne; '.format([strings.quote(r.name)])
          : size(r.values) != 1 || size(r.values[0]) > 64
            || !r.values[0].matches('^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$')
            ? 'property %s needs exactly one value, a quantity such as 4, 500m or 8Gi; '.format([strings.quote(r.name)])
          : ''
        ).join()).join()
    # Eq is both a lower and an upper bound, so bounds that cross cover two different Eq and an Eq out of range.
    - name: contradictions
      expression: >-
        variables.requirementFaults != '' ? '' : variables.requirementLists.map(list,
          list.map(low, low.operator in ['Gt', 'Ge', 'Eq'], list.map(high,
            high.name == low.name && [quantity(low.values[0]).compareTo(quantity(high.values[0]))].exists(order,
              high.operator == 'Ne' ? low.operator == 'Eq' && order == 0
              : high.operator in ['Lt', 'Le', 'Eq']
                && (order > 0 || order == 0 && (low.operator == 'Gt' || high.operator == 'Lt'))
            ),
            'property %s cannot be both %s %s and %s %s; '.format(
              [strings.quote(low.name), low.operator, low.values[0], high.operator, high.values[0]]
            )
          ).join()).join()
        ).join()

    - name: patchFaults
      expression: >-
        variables.overrideRules.map(rule, rule.?jsonPatchOverrides.orValue([]).map(patch,
          patch.op == 'remove' && has(patch.value) && patch.value != null,
          'remove operation cannot have value, as at %s; '.format([strings.quote(patch.path)])
        ).join()).join()
    - name: mergePatchFaults
      expression: >-
        variables.overrideRules.map(rule, has(rule.mergePatch) && (
          ['apiVersion', 'kind', 'status'].exists(field, field in rule.mergePatch)
          || rule.mergePatch.?metadata.orValue({}).exists(field, !(field in ['labels', 'annotations']))
        ), 'a mergePatch cannot have apiVersion, kind or status, and of metadata only labels and annotations; ').join()

    - name: faults
      expression: >-
        variables.labelFaults + variables.propertyNameFaults + variables.requirementFaults
        + variables.contradictions + variables.patchFaults + variables.mergePatchFaults
    - name: faultsHeading
      expression: >-
        !request.kind.kind.endsWith('Placement') ? '' : 'deny create/update v1beta1 %s has invalid fields '.format(
          [request.kind.kind == 'ResourcePlacement' ? 'RP' : 'CRP']
        )

    # Old and new, with absent fields made empty.
    - name: tolerations
      expression: >-
        [oldObject == null ? dyn({}) : dyn(oldObject).spec.?policy.orValue({}), variables.policy].map(policy,
          policy.?tolerations.orValue([]).map(t, {
            'key': string(t.?key.orValue('')), 'operator': string(t.operator),
            'value': string(t.?value.orValue('')), 'effect': string(t.?effect.orValue(''))
          })
        )
  validations:
    - expression: variables.faults == ''
      message: a selector or a patch is invalid
      # The API server discards a message of more than 5 kB.
      messageExpression: >-
        variables.faultsHeading + (
          size(variables.faults) > 2000 ? variables.faults.substring(0, 2000) + '...'
          : variables.faults.substring(0, size(variables.faults) - 2)
        )
    # A toleration that the CRD would refuse may go, or its placement could never be repaired.
    - expression: >-
        variables.policy.?placementType.orValue('') == 'PickFixed' || variables.tolerations[0].all(t,
          t in variables.tolerations[1]
          || (t.key == '' ? t.operator != 'Exists' : !t.key.matches(variables.labelKey) || t.key.indexOf('/') > 253)
          || (t.operator == 'Exists' ? t.value != '' : !t.value.matches(variables.labelValue))
        )
      message: tolerations have been updated/deleted, only additions to tolerations are allowed
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fleet-validation
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  policyName: fleet-validation
  validationActions: [Deny]
---
# Only a warning, because KubeFleet's clients expect such names to be accepted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fleet-member-names
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [cluster.kubernetes-fleet.io], apiVersions: ["*"], operations: [CREATE], resources: [memberclusters]}
  validations:
    - expression: size(object.metadata.name) <= 50 && !object.metadata.name.contains('.')
      message: >-
        this cluster cannot join, because fleet-member-<name> must be a legal namespace name:
        use at most 50 characters and no dots
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fleet-member-names
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  policyName: fleet-member-names
  validationActions: [Warn]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fleet-protected-placements
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [placement.kubernetes-fleet.io]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [clusterresourceplacements, resourceplacements]
  validations:
    - expression: >-
        oldObject.metadata.?annotations[?'fleetctl.dev/protect'].orValue('') != 'true' &&
        oldObject.metadata.?labels[?'fleetctl.dev/protect'].orValue('') != 'true'
      message: the placement is protected; take fleetctl.dev/protect off it first
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fleet-protected-placements
  labels:
    app.kubernetes.io/part-of: fleet
spec:
  policyName: fleet-protected-placements
  validationActions: [Deny]

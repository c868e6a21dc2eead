# Each variable lists rights as [verb, group, resource, name]. An empty name stands for all.
- name: spec
  expression: dyn(object).?spec.orValue({})
- name: oldSpec
  expression: "oldObject == null ? dyn({}) : dyn(oldObject).?spec.orValue({})"
- name: selectors
  expression: "variables.spec == variables.oldSpec ? [] : variables.spec.?resourceSelectors.orValue([]).map(s, s)"
- name: entries
  expression: >-
    dyn(object).?data.orValue({})
    .filter(key, oldObject == null || !(key in dyn(oldObject).?data.orValue({}))
      || dyn(oldObject).data[key] != dyn(object).data[key])
    .map(key, dyn(object).data[key])
# As [group, kind in lower case].
- name: kinds
  expression: >-
    variables.selectors.map(s, [string(s.group), string(s.kind).lowerAscii()])
    + variables.entries.map(entry, [
      string(entry.?apiVersion.orValue('')).contains('/') ? string(entry.apiVersion).split('/')[0] : '',
      string(entry.?kind.orValue('')).lowerAscii()
    ])
# A policy cannot ask discovery, so this guesses the plural as Kubernetes' own tools do.
- name: resources
  expression: >-
    variables.kinds.map(k, [k[0],
      k[1].endsWith('endpoints') ? k[1]
      : k[1].matches('(s|x|ch|sh)$') ? k[1] + 'es'
      : k[1].matches('[^aeiou]y$') ? k[1].substring(0, size(k[1]) - 1) + 'ies'
      : k[1] + 's'
    ])
- name: isPlacement
  expression: request.kind.kind == 'ResourcePlacement'
- name: toRead
  expression: >-
    !variables.isPlacement ? [] : variables.resources.map(r, ['get', r[0], r[1], ''])
    + ['configmaps', 'secrets', 'serviceaccounts', 'persistentvolumeclaims']
      .map(r, variables.selectors.exists(s, s.?withReferences.orValue(false)), ['get', '', r, ''])
# A member takes over an object that it has already.
- name: toWrite
  expression: >-
    variables.isPlacement ? [] : variables.resources.map(r, ['create', r[0], r[1], ''])
    + variables.resources.map(r, ['update', r[0], r[1], ''])
    + variables.resources.map(r, r == ['rbac.authorization.k8s.io', 'roles'], ['escalate', r[0], r[1], ''])
    + variables.entries.map(entry, string(entry.?kind.orValue('')).lowerAscii() == 'rolebinding', [
      'bind', 'rbac.authorization.k8s.io',
      string(entry.?roleRef.?kind.orValue('')) == 'Role' ? 'roles' : 'clusterroles',
      string(entry.?roleRef.?name.orValue(''))
    ])
    + ['roles', 'clusterroles'].map(r,
      variables.selectors.exists(s, string(s.kind).lowerAscii() == 'rolebinding'),
      ['bind', 'rbac.authorization.k8s.io', r, ''])
# What reaches beyond the namespace, as the new object and the old one ask for it.
- name: reach
  expression: >-
    [variables.spec, variables.oldSpec].map(spec,
      [spec.?policy.?gang.orValue('')].map(name, name != '',
        ['use', 'scheduling.fleetctl.dev', 'placementgangs', string(name)])
      + spec.?policy.?groups.orValue([]).map(name, ['use', 'scheduling.fleetctl.dev', 'placementgroups', string(name)])
      + [spec.?policy.?preemption.orValue('')].map(how, how == 'LowerPriority',
        ['preempt', 'placement.kubernetes-fleet.io', 'resourceplacements', ''])
      + spec.?dependsOn.orValue([]).map(other, other.?scope.orValue('') == 'Cluster',
        ['use', 'placement.kubernetes-fleet.io', 'clusterresourceplacements', string(other.name)])
      + spec.?stages.orValue([]).map(stage,
        stage.?afterStageTasks.orValue([]).map(task, has(task.analysis), string(task.analysis.provider) + ' ').join()
      ).join().split(' ').map(name, name != '', ['use', 'delivery.fleetctl.dev', 'analysisproviders', name])
    )
- name: ignoresWindows
  expression: >-
    [object, oldObject].map(each,
      each != null && each.metadata.?annotations[?'fleetctl.dev/ignore-windows'].orValue('') == 'true')
- name: needs0
  expression: >-
    variables.toRead + variables.toWrite + variables.reach[0].filter(need, !(need in variables.reach[1]))
    + (variables.isPlacement && variables.ignoresWindows == [true, false]
      ? [['ignore', 'delivery.fleetctl.dev', 'maintenancewindows', '']] : [])

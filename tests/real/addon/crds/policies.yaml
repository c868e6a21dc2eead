apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gatepolicies.gate.example}
spec:
  group: gate.example
  scope: Cluster
  names: {kind: GatePolicy, plural: gatepolicies}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}

# Each cluster gets its own settings, production gets no debugging switch, and the quota binds members but not the hub.
apiVersion: v1
kind: Namespace
metadata: {name: storefront}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: storefront}
data: {cluster: unknown}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: debug, namespace: storefront}
data: {trace: "on"}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ResourceEnvelope
metadata: {name: limits, namespace: storefront}
data:
  quota:
    apiVersion: v1
    kind: ResourceQuota
    metadata: {name: pods, namespace: storefront}
    spec: {hard: {pods: "20"}}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ResourceOverride
metadata: {name: regional, namespace: storefront}
spec:
  placement: {name: storefront}
  resourceSelectors:
    - {group: "", version: v1, kind: ConfigMap, name: settings}
  policy:
    overrideRules:
      - clusterSelector: {clusterSelectorTerms: []}
        jsonPatchOverrides:
          - {op: replace, path: /data/cluster, value: "${MEMBER-CLUSTER-NAME}"}
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ResourceOverride
metadata: {name: no-debugging-in-prod, namespace: storefront}
spec:
  resourceSelectors:
    - {group: "", version: v1, kind: ConfigMap, name: debug}
  policy:
    overrideRules:
      - clusterSelector:
          clusterSelectorTerms:
            - labelSelector: {matchLabels: {env: prod}}
        overrideType: Delete
---
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterResourcePlacement
metadata: {name: storefront}
spec:
  resourceSelectors:
    - {group: "", version: v1, kind: Namespace, name: storefront}

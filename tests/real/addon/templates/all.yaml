apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}
rules:
  - {apiGroups: [gate.example], resources: [gatepolicies], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  annotations:
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      serviceAccountName: {{ .Release.Name }}
      nodeSelector:
      containers:
        - name: gate
          image: {{ .Values.image }}
          resources: {}
          readinessProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {app: {{ .Release.Name }}}
  ports: [{port: 443, targetPort: 8080}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
  annotations:
    fleetctl.dev/member-fields: /webhooks/*/clientConfig/caBundle
webhooks:
  - name: check.gate.example
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      caBundle: Cg==
      service: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
    rules:
      - {apiGroups: [gate.example], apiVersions: [v1], operations: [DELETE], resources: [gatereports]}
---
# With no service, since the test image is no API server and a dead one would hold up every namespace's deletion.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.gate.example}
spec: {group: metrics.gate.example, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100}
---
apiVersion: gate.example/v1
kind: GatePolicy
metadata: {name: default}
spec: {strict: true}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-convert
  annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: before-hook-creation}
spec:
  template:
    metadata:
      labels: {app: convert}
    spec:
      serviceAccountName: {{ .Release.Name }}
      restartPolicy: Never
      containers:
        - {name: convert, image: {{ .Values.image | quote }}, command: [sh, -c, "true"]}

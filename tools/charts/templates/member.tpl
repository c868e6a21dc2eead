{{- $files := dict }}
{{- include "fleet.read" (dict "root" . "into" $files) }}
{{- $deployment := first (get $files "deployment.yaml") }}
{{- include "fleet.customize" (dict "deployment" $deployment "values" .Values "flags" .Values.flags) }}

{{- $pod := $deployment.spec.template }}
{{- $variable := first (first $pod.spec.containers).env }}
{{- $standardSecret := $variable.valueFrom.secretKeyRef.name }}
{{- $_ := set $variable.valueFrom.secretKeyRef "name" .Values.hubKubeconfigSecret }}
{{- range $pod.spec.volumes }}
  {{- if .secret }}
    {{- $_ := set .secret "secretName" $.Values.hubKubeconfigSecret }}
  {{- end }}
{{- end }}
{{- with .Values.name }}
  {{- $_ := set (unset $variable "valueFrom") "value" . }}
{{- end }}

{{- with .Values.hubKubeconfig }}
  {{- if not $.Values.name }}
    {{- fail "hubKubeconfig does not say which member this is; set name to the MemberCluster's name." }}
  {{- end }}
  {{- if ne $.Values.hubKubeconfigSecret $standardSecret }}
    {{- fail "hubKubeconfig and hubKubeconfigSecret exclude each other; set one." }}
  {{- end }}
  {{- $data := dict "name" (b64enc $.Values.name) "kubeconfig" (b64enc .) }}
  {{- $metadata := dict "name" $standardSecret "namespace" $deployment.metadata.namespace }}
  {{- $_ := set $files "secret.yaml" (list (dict "apiVersion" "v1" "kind" "Secret" "metadata" $metadata "data" $data)) }}
  {{- /* Replaces the pods when the kubeconfig changes. */}}
  {{- $_ := set $pod.metadata "annotations" (dict "fleetctl.dev/secret-hash" (sha256sum .)) }}
{{- else }}
  {{- $secret := lookup "v1" "Secret" $deployment.metadata.namespace .Values.hubKubeconfigSecret }}
  {{- if eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $secret) .Release.Name }}
    {{- fail "Without hubKubeconfig, Helm would delete the agent's credentials; add --reset-then-reuse-values." }}
  {{- end }}
{{- end }}

{{- /* The AppliedWorks outlast the release, and deleting one without this policy would delete what it placed. */}}
{{- range get $files "protection.yaml" }}
  {{- include "fleet.keep" . }}
{{- end }}

{{- include "fleet.write" (dict "root" . "files" $files) }}

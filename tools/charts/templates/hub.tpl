{{- $files := dict }}
{{- include "fleet.read" (dict "root" . "into" $files) }}
{{- $deployment := first (get $files "deployment.yaml") }}
{{- $noWorkloads := get $files "no-workloads.yaml" }}
{{- $policy := first $noWorkloads }}
{{- $switchedOff := dict "name" "workloads-are-denied" "expression" "false" }}

{{- /* As in `fleetctl install`: an earlier choice stands, and the default must not break other software. */}}
{{- $allow := .Values.allowWorkloads }}
{{- if kindIs "invalid" $allow }}
  {{- with lookup $policy.apiVersion $policy.kind "" $policy.metadata.name }}
    {{- $allow = has $switchedOff (.spec.matchConditions | default list) }}
  {{- else }}
    {{- range (lookup "v1" "Pod" "" "").items }}
      {{- if not (regexMatch "^(fleet|kube)-" .metadata.namespace) }}
        {{- $cause := printf "This cluster runs pods in %s, and by default a hub refuses new ones" .metadata.namespace }}
        {{- fail (print $cause "; set allowWorkloads to true or false.") }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $flags := .Values.flags }}
{{- if $allow }}
  {{- $flags = prepend $flags "--enable-workload" }}
  {{- /* Switched off and not left out, because an upgrade does not delete what an earlier one marked to keep. */}}
  {{- $_ := set $policy.spec "matchConditions" (list $switchedOff) }}
{{- else }}
  {{- /* Without the policy, every Deployment that was made to be placed would start on the hub. */}}
  {{- range $noWorkloads }}
    {{- include "fleet.keep" . }}
  {{- end }}
{{- end }}
{{- include "fleet.customize" (dict "deployment" $deployment "values" .Values "flags" $flags) }}

{{- /* A JSON list of strings is also a CEL list. */}}
{{- $exempt := list }}
{{- with .Values.adminUsers }}
  {{- $exempt = append $exempt (printf "request.userInfo.username in %s" (toRawJson .)) }}
{{- end }}
{{- with .Values.adminGroups }}
  {{- $exempt = append $exempt (printf "request.userInfo.groups.exists(group, group in %s)" (toRawJson .)) }}
{{- end }}
{{- range get $files "guard-rails.yaml" }}
  {{- if and $exempt (eq .kind "ValidatingAdmissionPolicy") }}
    {{- $condition := dict "name" "not-named-at-install" "expression" (printf "!(%s)" (join " || " $exempt)) }}
    {{- $_ := set .spec "matchConditions" (append .spec.matchConditions $condition) }}
  {{- end }}
{{- end }}
{{- if not .Values.guardRails }}
  {{- $_ := unset $files "guard-rails.yaml" }}
{{- end }}

{{- include "fleet.write" (dict "root" . "files" $files) }}

{{- /* Fills .into with the objects of each file in manifests/, by the file's name. */}}
{{- define "fleet.read" }}
  {{- range $path, $_ := .root.Files.Glob "manifests/*.yaml" }}
    {{- $objects := list }}
    {{- range splitList "\n---\n" ($.root.Files.Get $path) }}
      {{- $objects = append $objects (fromYaml .) }}
    {{- end }}
    {{- $_ := set $.into (base $path) $objects }}
  {{- end }}
{{- end }}

{{- /* Leaves the object in the cluster when the release is uninstalled. */}}
{{- define "fleet.keep" }}
  {{- $_ := set .metadata "annotations" (set (.metadata.annotations | default dict) "helm.sh/resource-policy" "keep") }}
{{- end }}

{{- /* Applies the values that both charts have to .deployment. */}}
{{- define "fleet.customize" }}
  {{- $container := first .deployment.spec.template.spec.containers }}
  {{- $_ := set .deployment.spec "replicas" .values.replicas }}
  {{- $_ := set $container "image" .values.image }}
  {{- $_ := set $container "args" (concat $container.args .flags) }}
  {{- $_ := set $container "resources" (.values.resources | default dict) }}
{{- end }}

{{- /* Prints the objects of .files. */}}
{{- define "fleet.write" }}
  {{- range $objects := .files }}
    {{- range $objects }}
      {{- /* Deleting a CRD would delete its objects, and wait for finalizers that nothing is left to remove. */}}
      {{- if has .kind (list "CustomResourceDefinition" "Namespace") }}
        {{- include "fleet.keep" . }}
      {{- end }}
      {{- /* The release's own namespace exists before the release does, so Helm cannot own it. */}}
      {{- if not (and (eq .kind "Namespace") (eq .metadata.name $.root.Release.Namespace)) }}
---
{{ toYaml . }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

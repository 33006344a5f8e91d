{{/* The controllers that are on, as a YAML list. Each keeps only the rows of its table that apply. */}}
{{- define "config-watcher.controllers" -}}
{{- include "config-watcher.check" . -}}
{{- $on := merge (dict "always" true "namespaceSelector" (trim .Values.watch.namespaceSelector)) .Values.components -}}
{{- $controllers := list -}}
{{- range $path, $_ := .Files.Glob "controllers/*.yaml" -}}
  {{- $table := $.Files.Get $path | fromYaml -}}
  {{- if get $on ($table.when | default "always") -}}
    {{- $controller := dict "name" (base $path | trimSuffix ".yaml") "args" $table.args -}}
    {{- range $part := list "roles" "sources" "env" -}}
      {{- $rows := list -}}
      {{- range get $table $part | default list -}}
        {{- if and (get $on (.when | default "always")) (not (and .source $.Values.standalone)) -}}
          {{- $rows = append $rows . -}}
        {{- end -}}
      {{- end -}}
      {{- $_ := set $controller $part $rows -}}
    {{- end -}}
    {{- $controllers = append $controllers $controller -}}
  {{- end -}}
{{- end -}}
{{- toYaml $controllers -}}
{{- end -}}

{{/* What the schema could refuse too, but without naming the remedy. */}}
{{- define "config-watcher.check" -}}
{{- $watch := .Values.watch -}}
{{- if not .Values.image.repository -}}
  {{- fail "image.repository is empty. Name the image: --set image.repository=registry.example.com/config-watcher" -}}
{{- end -}}
{{- if and $watch.clusterWide $watch.namespaces -}}
  {{- fail "watch.clusterWide and watch.namespaces are both set. Choose one." -}}
{{- end -}}
{{- if and (trim $watch.namespaceSelector) (not $watch.clusterWide) -}}
  {{- fail "watch.namespaceSelector chooses among all namespaces. Set watch.clusterWide=true too." -}}
{{- end -}}
{{- if and .Values.standalone .Values.components.broker -}}
  {{- fail "components.broker needs Knative. Turn off either it or standalone." -}}
{{- end -}}
{{- $needRights := dict "WATCH_NAMESPACE" "watch.namespaces or watch.clusterWide" "WATCH_NAMESPACE_SELECTOR" "watch.namespaceSelector" "WATCH_SECRETS" "components.secrets" "WORKLOAD_ANNOTATIONS" "components.workloadAnnotations" -}}
{{- range $name, $value := $needRights -}}
  {{- if hasKey $.Values.env $name -}}
    {{- fail (printf "env.%s would not bring the rights that it needs. Set %s instead." $name $value) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Takes a list: the root, the controller and the object's name. */}}
{{- define "config-watcher.metadata" -}}
name: {{ index . 2 }}
namespace: {{ (index . 0).Release.Namespace | quote }}
labels:
  app.kubernetes.io/name: {{ (index . 1).name }}
{{- end -}}

{{- define "config-watcher.serviceRef" -}}
ref: { apiVersion: serving.knative.dev/v1, kind: Service, name: {{ .name }} }
{{- end -}}

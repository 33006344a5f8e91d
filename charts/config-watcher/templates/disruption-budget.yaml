{{- $budget := .Values.podDisruptionBudget | default dict }}
{{- if $budget.enabled }}
{{- range include "config-watcher.controllers" . | fromYamlArray }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "config-watcher.metadata" (list $ . .name) | nindent 2 }}
spec:
  selector:
    matchLabels: { serving.knative.dev/service: {{ .name }} }
  {{- pick $budget "minAvailable" "maxUnavailable" | default (dict "maxUnavailable" 1) | toYaml | nindent 2 }}
{{- end }}
{{- end }}

{{- range include "config-watcher.controllers" . | fromYamlArray }}
{{- if .broker }}
---
apiVersion: eventing.knative.dev/v1
kind: Broker
metadata: {{- include "config-watcher.metadata" (list $ . .name) | nindent 2 }}
  annotations:
    messaging.knative.dev/async-handler: "true"
spec:
  delivery:
    retry: 8
    backoffPolicy: exponential
    backoffDelay: PT0.5S
    deadLetterSink:
      {{ include "config-watcher.serviceRef" . }}
      uri: /dead-letter
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {{- include "config-watcher.metadata" (list $ . .name) | nindent 2 }}
spec:
  broker: {{ .name }}
  subscriber:
    {{ include "config-watcher.serviceRef" . }}
{{- end }}
{{- end }}

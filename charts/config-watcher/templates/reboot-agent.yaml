{{- /* files/reboot-agent.yaml is a copy of knative/node-reboot/agent.yaml. */}}
{{- $agent := .Values.nodeReboot.agent }}
{{- if and .Values.nodeReboot.enabled $agent.enabled }}
{{- $daemonSet := .Files.Get "files/reboot-agent.yaml" | fromYaml }}
{{- $_ := set $daemonSet.metadata "namespace" .Release.Namespace }}
{{- $pod := $daemonSet.spec.template.spec }}
{{- range $field := list "image" "args" }}
{{- with get $agent $field }}
{{- $_ := set (first $pod.containers) $field . }}
{{- end }}
{{- end }}
{{- with .Values.imagePullSecrets }}
{{- $_ := set $pod "imagePullSecrets" . }}
{{- end }}
{{ toYaml $daemonSet }}
{{- end }}

{{- /* files/reboot-sentinel.yaml is a copy of knative/components/reboot-required/sentinel.yaml. */}}
{{- if .Values.components.rebootRequired }}
{{- $daemonSet := .Files.Get "files/reboot-sentinel.yaml" | fromYaml }}
{{- $_ := set $daemonSet.metadata "namespace" .Release.Namespace }}
{{- $pod := $daemonSet.spec.template.spec }}
{{- with .Values.nodeReboot.agent.image }}
{{- $_ := set (first $pod.containers) "image" . }}
{{- end }}
{{- with .Values.imagePullSecrets }}
{{- $_ := set $pod "imagePullSecrets" . }}
{{- end }}
{{ toYaml $daemonSet }}
{{- end }}

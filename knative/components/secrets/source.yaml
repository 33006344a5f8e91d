apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: config-watcher-secrets
  labels:
    app.kubernetes.io/name: config-watcher
spec:
  serviceAccountName: config-watcher-source
  # Resource mode would put each Secret's data in its event.
  mode: Reference
  resources:
    - apiVersion: v1
      kind: Secret
  sink:
    ref:
      apiVersion: serving.knative.dev/v1
      kind: Service
      name: config-watcher

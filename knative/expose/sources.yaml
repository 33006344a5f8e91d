apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: config-watcher-expose
  labels:
    app.kubernetes.io/name: config-watcher-expose
spec:
  serviceAccountName: config-watcher-expose-source
  # The whole object would not help: one that has just lost its annotation looks like one that never had it.
  mode: Reference
  resources:
    - apiVersion: v1
      kind: Service
  sink:
    ref:
      apiVersion: serving.knative.dev/v1
      kind: Service
      name: config-watcher-expose
---
# Each ping starts a sweep, which repairs routes and makes up for events that were lost.
apiVersion: sources.knative.dev/v1
kind: PingSource
metadata:
  name: config-watcher-expose
  labels:
    app.kubernetes.io/name: config-watcher-expose
spec:
  schedule: "*/5 * * * *"
  sink:
    ref:
      apiVersion: serving.knative.dev/v1
      kind: Service
      name: config-watcher-expose

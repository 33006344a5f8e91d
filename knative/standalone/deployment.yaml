- { op: replace, path: /apiVersion, value: apps/v1 }
- { op: replace, path: /kind, value: Deployment }
- { op: remove, path: /metadata/labels/networking.knative.dev~1visibility }
- { op: remove, path: /spec/template/metadata/annotations }
- { op: remove, path: /spec/template/spec/containerConcurrency }
- { op: add, path: /spec/replicas, value: 1 }
# The second label keeps out the Pods of a Knative install that this one replaces.
- op: add
  path: /spec/selector
  value:
    matchLabels: { app.kubernetes.io/name: config-watcher, app.kubernetes.io/component: standalone }
- { op: add, path: /spec/template/metadata/labels/app.kubernetes.io~1component, value: standalone }
# The function never restarts its own Pods, and knows them by this label in both modes.
- { op: add, path: /spec/template/metadata/labels/serving.knative.dev~1service, value: config-watcher }
- { op: add, path: /spec/template/spec/containers/0/args, value: [--standalone] }
- { op: add, path: /spec/template/spec/containers/0/ports, value: [{ name: http, containerPort: 8080 }] }
- { op: add, path: /spec/template/spec/containers/0/readinessProbe/httpGet/port, value: http }
- { op: add, path: /spec/template/spec/containers/0/livenessProbe/httpGet/port, value: http }

- { op: replace, path: /apiVersion, value: apps/v1 }
- { op: replace, path: /kind, value: Deployment }
- { op: remove, path: /metadata/labels/networking.knative.dev~1visibility }
- { op: remove, path: /spec/template/metadata/annotations }
- { op: remove, path: /spec/template/spec/containerConcurrency }
- { op: add, path: /spec/replicas, value: 1 }
# The component label keeps out the Pods of a Knative install that this one replaces.
- { op: add, path: /spec/selector, value: { matchLabels: { app.kubernetes.io/component: standalone } } }
- { op: copy, from: /metadata/name, path: /spec/selector/matchLabels/app.kubernetes.io~1name }
- { op: add, path: /spec/template/metadata/labels/app.kubernetes.io~1component, value: standalone }
# A function knows its own Pods by this label in both modes.
- { op: copy, from: /metadata/name, path: /spec/template/metadata/labels/serving.knative.dev~1service }
- { op: add, path: /spec/template/spec/containers/0/args/-, value: --standalone }
- { op: add, path: /spec/template/spec/containers/0/ports, value: [{ name: http, containerPort: 8080 }] }
- { op: add, path: /spec/template/spec/containers/0/readinessProbe/httpGet/port, value: http }
- { op: add, path: /spec/template/spec/containers/0/livenessProbe/httpGet/port, value: http }
- { op: remove, path: /spec/template/spec/containers/0/livenessProbe/initialDelaySeconds }
- op: add
  path: /spec/template/spec/containers/0/startupProbe
  value:
    { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 150, timeoutSeconds: 5 }

apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: config-watcher-reload-exec
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
rules:
  # `patch` sets an annotation, which makes the kubelet refresh the Pod's volumes.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, patch]
  # A WebSocket starts as a GET, for which later versions of Kubernetes also ask for `create`.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-watcher-reload-exec
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: config-watcher-reload-exec
subjects:
  - kind: ServiceAccount
    name: config-watcher

apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: config-watcher-reload
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
rules:
  # `patch` sets an annotation, which makes the kubelet refresh the Pod's volumes.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-watcher-reload
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: config-watcher-reload
subjects:
  - kind: ServiceAccount
    name: config-watcher

apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: config-watcher-surge
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
rules:
  # Detaches a Pod from its ReplicaSet, and reattaches it.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-watcher-surge
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: config-watcher-surge
subjects:
  - kind: ServiceAccount
    name: config-watcher

# The source has its own account, so that it cannot write a route.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: config-watcher-expose-source
  labels:
    app.kubernetes.io/name: config-watcher-expose
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: config-watcher-expose-source
  labels:
    app.kubernetes.io/name: config-watcher-expose
    k8spatterns.io/scope: watched
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-watcher-expose-source
  labels:
    app.kubernetes.io/name: config-watcher-expose
    k8spatterns.io/scope: watched
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: config-watcher-expose-source
subjects:
  - kind: ServiceAccount
    name: config-watcher-expose-source

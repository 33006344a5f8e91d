apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: config-watcher-secrets
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-watcher-secrets
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: config-watcher-secrets
subjects:
  - kind: ServiceAccount
    name: config-watcher
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: config-watcher-secrets-source
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-watcher-secrets-source
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: config-watcher-secrets-source
subjects:
  - kind: ServiceAccount
    name: config-watcher-source

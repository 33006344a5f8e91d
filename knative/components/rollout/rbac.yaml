apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: config-watcher-rollout
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
rules:
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [patch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-watcher-rollout
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: config-watcher-rollout
subjects:
  - kind: ServiceAccount
    name: config-watcher

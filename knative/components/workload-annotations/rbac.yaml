apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: config-watcher-workload-annotations
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
rules:
  # `list` finds the annotated workloads, and `patch` rolls them out, as those tools do.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [list, patch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-watcher-workload-annotations
  labels:
    app.kubernetes.io/name: config-watcher
    k8spatterns.io/scope: watched
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: config-watcher-workload-annotations
subjects:
  - kind: ServiceAccount
    name: config-watcher

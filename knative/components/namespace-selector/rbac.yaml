apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: config-watcher-namespaces
  labels:
    app.kubernetes.io/name: config-watcher
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: config-watcher-namespaces
  labels:
    app.kubernetes.io/name: config-watcher
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: config-watcher-namespaces
subjects:
  - kind: ServiceAccount
    name: config-watcher

# The source has its own account, so that it cannot touch a Node or a Pod.
# A Role would pass Knative's own check, and then fail to watch Nodes.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: config-watcher-node-reboot-source
  labels:
    app.kubernetes.io/name: config-watcher-node-reboot
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: config-watcher-node-reboot-source
  labels:
    app.kubernetes.io/name: config-watcher-node-reboot
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: config-watcher-node-reboot-source
  labels:
    app.kubernetes.io/name: config-watcher-node-reboot
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: config-watcher-node-reboot-source
subjects:
  - kind: ServiceAccount
    name: config-watcher-node-reboot-source

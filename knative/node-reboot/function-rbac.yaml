# No subject names a namespace. Kustomize fills in the one that the account is put in.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: config-watcher-node-reboot
  labels:
    app.kubernetes.io/name: config-watcher-node-reboot
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: config-watcher-node-reboot-state
  labels:
    app.kubernetes.io/name: config-watcher-node-reboot
rules:
  # One Lease holds every reboot in progress. RBAC cannot confine `create` to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [config-watcher-node-reboot]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-watcher-node-reboot-state
  labels:
    app.kubernetes.io/name: config-watcher-node-reboot
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: config-watcher-node-reboot-state
subjects:
  - kind: ServiceAccount
    name: config-watcher-node-reboot
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: config-watcher-node-reboot
  labels:
    app.kubernetes.io/name: config-watcher-node-reboot
rules:
  # `patch` cordons, approves and clears the request.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, patch]
  # A Node's Pods are in any namespace. They are evicted, never deleted, so that budgets hold.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # Events about a Node go to the namespace `default`. Kustomize would move a Role out of it.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: config-watcher-node-reboot
  labels:
    app.kubernetes.io/name: config-watcher-node-reboot
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: config-watcher-node-reboot
subjects:
  - kind: ServiceAccount
    name: config-watcher-node-reboot

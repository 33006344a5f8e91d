# Whatever is labelled `k8spatterns.io/scope: watched` must exist in every watched namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: config-watcher-expose
  labels:
    app.kubernetes.io/name: config-watcher-expose
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: config-watcher-expose-state
  labels:
    app.kubernetes.io/name: config-watcher-expose
rules:
  # The claim on each host.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-watcher-expose-state
  labels:
    app.kubernetes.io/name: config-watcher-expose
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: config-watcher-expose-state
subjects:
  - kind: ServiceAccount
    name: config-watcher-expose
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: config-watcher-expose
  labels:
    app.kubernetes.io/name: config-watcher-expose
    k8spatterns.io/scope: watched
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list]
  # A host that is named after a namespace is kept for it, if it exists. A Role grants this for its own namespace only.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # Only one of these two is written. The other lets it clear up after EXPOSE_GATEWAY is set or unset.
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, create, update, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [get, list, create, update, delete]
  # `get` and `patch` count a repeat on the Event that is already there.
  # The core group, because a namespace's `admin` can grant no right in events.k8s.io.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: config-watcher-expose
  labels:
    app.kubernetes.io/name: config-watcher-expose
    k8spatterns.io/scope: watched
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: config-watcher-expose
subjects:
  - kind: ServiceAccount
    name: config-watcher-expose

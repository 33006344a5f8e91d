# Watches every namespace. List it last, so that it also widens what the other components add.
# It widens expose too, if the overlay lists that.
#
# The overlay must set `namespace:`, since `kubectl apply -n` is not enough: the subjects of a
# ClusterRoleBinding have to name their namespace, and only kustomize can fill that in.
# The Leases stay in that namespace, under a plain Role.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { group: serving.knative.dev, kind: Service, name: "config-watcher(-expose)?" }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: { name: WATCH_NAMESPACE, value: "*" }
  - target:
      group: sources.knative.dev
      kind: ApiServerSource
      labelSelector: app.kubernetes.io/name in (config-watcher, config-watcher-expose)
    patch: |
      - op: add
        path: /spec/namespaceSelector
        value: {}
  - target: { kind: Role, labelSelector: k8spatterns.io/scope=watched }
    options: { allowKindChange: true }
    patch: |
      - op: replace
        path: /kind
        value: ClusterRole
  - target: { kind: RoleBinding, labelSelector: k8spatterns.io/scope=watched }
    options: { allowKindChange: true }
    patch: |
      - op: replace
        path: /kind
        value: ClusterRoleBinding
      - op: replace
        path: /roleRef/kind
        value: ClusterRole

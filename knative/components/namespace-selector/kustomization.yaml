# Lets a cluster-wide install read the labels of namespaces. List it after `cluster-wide`, and give the
# selector in the overlay, as the setting WATCH_NAMESPACE_SELECTOR.
#
# The sources still watch every namespace. With a selector of their own, Knative would also replace their
# adapters whenever a namespace gained or lost the labels, and drop the events that were queued.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  # If the overlay lists expose. `cluster-wide` has made this a ClusterRole.
  - target: { kind: ClusterRole, name: config-watcher-expose }
    patch: |
      - op: add
        path: /rules/-
        value: { apiGroups: [""], resources: [namespaces], verbs: [list, watch] }

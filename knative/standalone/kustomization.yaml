# For a cluster without Knative: the same function as a plain Deployment, with its built-in source.
# List it after every other component. It turns the Service that they have patched into the Deployment.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { group: serving.knative.dev, kind: Service, name: config-watcher }
    options: { allowKindChange: true }
    path: deployment.yaml
  # The function watches for itself.
  - target: { kind: Role|ClusterRole, name: config-watcher }
    patch: |
      - { op: test, path: /rules/0/resources/0, value: configmaps }
      - { op: add, path: /rules/0/verbs/-, value: watch }
  - target: { kind: Role|ClusterRole, name: config-watcher-secrets }
    patch: |
      - { op: test, path: /rules/0/resources/0, value: secrets }
      - { op: add, path: /rules/0/verbs/-, value: watch }
  - target: { group: (sources|eventing).knative.dev, labelSelector: app.kubernetes.io/name=config-watcher }
    path: delete.yaml
  - target: { name: "config-watcher(-secrets)?-source" }
    path: delete.yaml

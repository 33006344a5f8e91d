# For a cluster without Knative: the same function as a plain Deployment, with its built-in source.
# List it after every other component. It turns the Service that they have patched into the Deployment,
# and does the same for expose and node-reboot if the overlay lists them.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  # The other controllers have arguments already.
  - target: { group: serving.knative.dev, kind: Service, name: config-watcher }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args, value: [] }
  - target: { group: serving.knative.dev, kind: Service, name: "config-watcher(-expose|-node-reboot)?" }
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
  - target: { kind: Role|ClusterRole, name: config-watcher-expose }
    patch: |
      - { op: test, path: /rules/0/resources/0, value: services }
      - { op: add, path: /rules/0/verbs/-, value: watch }
  - target: { kind: ClusterRole, name: config-watcher-node-reboot }
    patch: |
      - { op: test, path: /rules/0/resources/0, value: nodes }
      - { op: add, path: /rules/0/verbs/-, value: watch }
  - target:
      group: (sources|eventing).knative.dev
      labelSelector: app.kubernetes.io/name in (config-watcher, config-watcher-expose, config-watcher-node-reboot)
    path: delete.yaml
  - target: { name: "config-watcher(-secrets|-expose|-node-reboot)?-source" }
    path: delete.yaml

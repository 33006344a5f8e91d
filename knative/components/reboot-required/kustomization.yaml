# Lets a Node ask for its own reboot when /var/run/reboot-required appears on it.
# The overlay must also list knative/node-reboot under its `resources`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - sentinel.yaml
patches:
  - target: { group: serving.knative.dev, kind: Service, name: config-watcher-node-reboot }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: { name: REBOOT_REQUIRED, value: "true" }

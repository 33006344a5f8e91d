# Lets a workload's `reload` annotation ask for an HTTP call or `watch` in place of a restart.
# The right to patch Pods also covers their images. The `guard` component confines it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target: { group: serving.knative.dev, kind: Service, name: config-watcher }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: { name: RELOAD, value: "true" }

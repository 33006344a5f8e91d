# Lets a workload's `reload` annotation ask for a command in place of a restart.
# The right to exec covers any command in any Pod, and the `guard` component can take little of that away.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target: { group: serving.knative.dev, kind: Service, name: config-watcher }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: { name: RELOAD_EXEC, value: "true" }

# Restarts every workload but Jobs when something that it reads changes, with no annotation.
# List workload-annotations too, which brings the rights.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { group: serving.knative.dev, kind: Service, name: config-watcher }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: { name: RESTART_ON_CHANGE, value: "true" }

# Honours the annotations that Reloader, Wave and configmapcontroller read on workloads.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target: { group: serving.knative.dev, kind: Service, name: config-watcher }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: { name: WORKLOAD_ANNOTATIONS, value: "true" }

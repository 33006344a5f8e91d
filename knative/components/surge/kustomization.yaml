# Starts a Deployment's new Pod before its old one goes, with no edit to the Deployment.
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
        value: { name: RESTART_STRATEGY, value: auto }

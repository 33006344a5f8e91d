# Allows `restartStrategy: rollout`, which patches the Pod template of a workload.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml

# Listed under `transformers:`, which run after `namespace:` has been set.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - replacements.yaml

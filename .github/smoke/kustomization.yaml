apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: smoke
resources:
  - ../../knative
images:
  - { name: config-watcher, newName: kind.local/config-watcher, newTag: smoke }

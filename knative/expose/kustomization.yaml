# Installs the expose controller into one namespace, which it then watches:
#
#   kubectl apply -k knative/expose -n NAMESPACE
#
# It needs nothing else of config-watcher. To name your image or give it settings, list this folder
# under an overlay's `resources`. docs/add-ons.md lists its settings.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - function-rbac.yaml
  - source-rbac.yaml
  - service.yaml
  - sources.yaml

# Installs node-reboot, which drains and reboots the Nodes that ask for it. Install it once in a cluster:
#
#   kubectl create namespace config-watcher
#   kubectl apply -k knative/node-reboot
#
# A ClusterRoleBinding must name its account's namespace, so `-n` cannot choose it. To choose another, or to name
# your image, list this folder under the `resources` of an overlay that sets `namespace` and `images`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: config-watcher
resources:
  - function-rbac.yaml
  - source-rbac.yaml
  - service.yaml
  - sources.yaml
  - agent.yaml

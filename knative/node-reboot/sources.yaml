apiVersion: sources.knative.dev/v1
kind: ApiServerSource
metadata:
  name: config-watcher-node-reboot
  labels:
    app.kubernetes.io/name: config-watcher-node-reboot
spec:
  serviceAccountName: config-watcher-node-reboot-source
  mode: Reference
  # Every Node reports its status every few minutes, which would keep the function from scaling to zero.
  # So only labelled Nodes are watched. A selector cannot say "or", which takes one entry for each label.
  resources:
    - apiVersion: v1
      kind: Node
      selector:
        matchLabels:
          k8spatterns.io/reboot: "true"
    - apiVersion: v1
      kind: Node
      selector:
        matchLabels:
          container-linux-update.v1.coreos.com/reboot-needed: "true"
    - apiVersion: v1
      kind: Node
      selector:
        matchLabels:
          flatcar-linux-update.v1.flatcar-linux.net/reboot-needed: "true"
    - apiVersion: v1
      kind: Node
      selector:
        matchExpressions:
          - { key: k8spatterns.io/rebooting, operator: Exists }
  sink:
    ref:
      apiVersion: serving.knative.dev/v1
      kind: Service
      name: config-watcher-node-reboot
---
# Each ping starts a sweep, which finds the requests that have no label, and whatever the source missed.
apiVersion: sources.knative.dev/v1
kind: PingSource
metadata:
  name: config-watcher-node-reboot
  labels:
    app.kubernetes.io/name: config-watcher-node-reboot
spec:
  schedule: "*/5 * * * *"
  sink:
    ref:
      apiVersion: serving.knative.dev/v1
      kind: Service
      name: config-watcher-node-reboot

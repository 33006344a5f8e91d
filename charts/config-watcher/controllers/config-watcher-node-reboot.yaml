# Generated from knative/ by `npm run generate:chart`. Do not edit. tools/chart/table.ts explains the fields.
when: nodeReboot
ownSettings: ^(REBOOT_.*|DRAIN_.*|MAX_CONCURRENT_REBOOTS)$
args:
  - '--controller'
  - node-reboot
container: config-watcher
clusterScoped: true
roles:
  - name: config-watcher-node-reboot-state
    scope: own
    rules:
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [config-watcher-node-reboot], verbs: [get, update]}
  - name: config-watcher-node-reboot
    scope: cluster
    rules:
      - {apiGroups: [''], resources: [nodes], verbs: [get, list, patch], standaloneVerbs: [watch]}
      - {apiGroups: [''], resources: [pods], verbs: [list]}
      - {apiGroups: [''], resources: [pods/eviction], verbs: [create]}
      - {apiGroups: [''], resources: [events], verbs: [create, get, patch]}
  - name: config-watcher-node-reboot-source
    scope: cluster
    source: true
    rules:
      - {apiGroups: [''], resources: [nodes], verbs: [get, list, watch]}
sources:
  - name: config-watcher-node-reboot
    mode: Reference
    resources:
      - {apiVersion: v1, kind: Node, selector: {matchLabels: {k8spatterns.io/reboot: 'true'}}}
      - {apiVersion: v1, kind: Node, selector: {matchLabels: {container-linux-update.v1.coreos.com/reboot-needed: 'true'}}}
      - {apiVersion: v1, kind: Node, selector: {matchLabels: {flatcar-linux-update.v1.flatcar-linux.net/reboot-needed: 'true'}}}
      - {apiVersion: v1, kind: Node, selector: {matchExpressions: [{key: k8spatterns.io/rebooting, operator: Exists}]}}
env:
  - name: NODE_OPTIONS
    value: '--max-old-space-size=144 --max-semi-space-size=4'
  - name: REBOOT_REQUIRED
    when: rebootRequired
    value: 'true'

# Generated from knative/ by `npm run generate:chart`. Do not edit. tools/chart/table.ts explains the fields.
when: expose
ownSettings: ^EXPOSE_
args:
  - '--controller'
  - expose
roles:
  - name: config-watcher-expose-state
    scope: own
    rules:
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, update, delete]}
  - name: config-watcher-expose
    scope: watched
    rules:
      - {apiGroups: [''], resources: [services], verbs: [get, list], standaloneVerbs: [watch]}
      - {apiGroups: [''], resources: [namespaces], verbs: [get]}
      - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, create, update, delete]}
      - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [get, list, create, update, delete]}
      - {apiGroups: [''], resources: [events], verbs: [create, get, patch]}
      - {when: namespaceSelector, apiGroups: [''], resources: [namespaces], verbs: [list, watch]}
  - name: config-watcher-expose-source
    scope: watched
    source: true
    rules:
      - {apiGroups: [''], resources: [services], verbs: [get, list, watch]}
sources:
  - name: config-watcher-expose
    mode: Reference
    resources:
      - {apiVersion: v1, kind: Service}
env:
  - name: NODE_OPTIONS
    value: '--max-old-space-size=144 --max-semi-space-size=4'

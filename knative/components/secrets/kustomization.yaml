# Handles Secrets as well as ConfigMaps. First make the key for their fingerprints, once:
#
#   kubectl create secret generic config-watcher-fingerprint-key -n NAMESPACE \
#     --from-literal=key="$(openssl rand -hex 32)"
#
# It is not generated here, because under a new key no recorded fingerprint can be compared.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
  - source.yaml
patches:
  - target: { group: serving.knative.dev, kind: Service, name: config-watcher }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: { name: WATCH_SECRETS, value: "true" }
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: FINGERPRINT_KEY
          valueFrom:
            secretKeyRef: { name: config-watcher-fingerprint-key, key: key }

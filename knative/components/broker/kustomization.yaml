# Sends changes through a Broker, which retries for minutes where a source gives up after 3 s.
# The cluster needs a default Broker class. List this after `secrets`, whose source it also redirects.
# The ping stays direct: the sweep must still run when the Broker is what has failed.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - broker.yaml
patches:
  - target:
      {
        group: sources.knative.dev,
        kind: ApiServerSource,
        labelSelector: app.kubernetes.io/name=config-watcher,
      }
    patch: |
      - op: replace
        path: /spec/sink/ref
        value: { apiVersion: eventing.knative.dev/v1, kind: Broker, name: config-watcher }

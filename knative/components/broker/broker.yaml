apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: config-watcher
  labels:
    app.kubernetes.io/name: config-watcher
  annotations:
    # The in-memory channel would otherwise hold back every event for as long as it retries one.
    messaging.knative.dev/async-handler: "true"
spec:
  delivery:
    # The pause doubles from 0.5 s, so 8 retries span at least 2 minutes.
    retry: 8
    backoffPolicy: exponential
    backoffDelay: PT0.5S
    # An event that ends here is not lost for good: the next sweep finds its change.
    deadLetterSink:
      ref:
        apiVersion: serving.knative.dev/v1
        kind: Service
        name: config-watcher
      uri: /dead-letter
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: config-watcher
  labels:
    app.kubernetes.io/name: config-watcher
spec:
  broker: config-watcher
  subscriber:
    ref:
      apiVersion: serving.knative.dev/v1
      kind: Service
      name: config-watcher

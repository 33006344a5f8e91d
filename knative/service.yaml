# Stock Knative refuses `fieldRef` in env and a Pod-level securityContext, so neither is used.
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: config-watcher
  labels:
    app.kubernetes.io/name: config-watcher
    networking.knative.dev/visibility: cluster-local
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/name: config-watcher
      annotations:
        autoscaling.knative.dev/min-scale: "0"
        autoscaling.knative.dev/target: "20"
    spec:
      serviceAccountName: config-watcher
      # A long restart calls this Service from inside a request. Under a hard limit it could wait for itself.
      containerConcurrency: 0
      containers:
        - name: config-watcher
          image: config-watcher
          env:
            # Lets a release that also changes the image start its own rollout first.
            - name: RESTART_DELAY
              value: 5s
            # The young heap is three semi-spaces. That leaves 100 MiB of the limit for Node itself and for buffers.
            - name: NODE_OPTIONS
              value: --max-old-space-size=144 --max-semi-space-size=4
          readinessProbe:
            httpGet:
              path: /readyz
          livenessProbe:
            httpGet:
              path: /healthz
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              cpu: "1"
              memory: 256Mi
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault

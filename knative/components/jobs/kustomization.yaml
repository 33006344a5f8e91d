# Starts a Job for each change, from a CronJob or Job with `runOnChange`.
# The right to create Jobs is the right to run anything, as any service account of a watched namespace.
# The `guard` component refuses a Job that is privileged or reaches into its node.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target: { group: serving.knative.dev, kind: Service, name: config-watcher }
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: { name: RUN_JOBS, value: "true" }

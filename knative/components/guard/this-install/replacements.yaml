# Writes the install's namespace into the policy's name, and into the account that it matches.
apiVersion: builtin
kind: ReplacementTransformer
metadata:
  name: config-watcher-guard
replacements:
  - source: { kind: ServiceAccount, name: config-watcher, fieldPath: metadata.namespace }
    targets:
      - select: { kind: ValidatingAdmissionPolicy, name: config-watcher-guard }
        fieldPaths: [spec.matchConditions.0.expression]
        options: { delimiter: ":", index: 2 }
      - select: { kind: ValidatingAdmissionPolicyBinding, name: config-watcher-guard }
        fieldPaths: [spec.policyName]
        options: { delimiter: ".", index: 1 }
      - select: { group: admissionregistration.k8s.io, name: config-watcher-guard }
        fieldPaths: [metadata.name]
        options: { delimiter: ".", index: 1 }

#!/usr/bin/env bash
# Installs stock Knative Serving, Kourier and Eventing, with no feature flags.
set -euo pipefail
context=${1:?Name the kubectl context of a throwaway cluster.}
release=releases/download/knative-v1.20.0

k() { kubectl --context "$context" "$@"; }
available() { k -n "$1" wait deployment --all --for=condition=Available --timeout=5m; }

k apply -f "https://github.com/knative/serving/$release/serving-crds.yaml"
k apply -f "https://github.com/knative/eventing/$release/eventing-crds.yaml"
k wait crd --all --for=condition=Established

k apply -f "https://github.com/knative/serving/$release/serving-core.yaml"
k apply -f "https://github.com/knative/eventing/$release/eventing-core.yaml"
available knative-serving

k apply -f "https://github.com/knative-extensions/net-kourier/$release/kourier.yaml"
k -n knative-serving patch configmap config-network \
  -p '{"data":{"ingress-class":"kourier.ingress.networking.knative.dev"}}'
available knative-serving
available kourier-system
available knative-eventing

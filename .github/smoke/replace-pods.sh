#!/usr/bin/env bash
# The main job on real Knative: from zero instances, an edit gets every Pod to serve the new message.
set -euo pipefail
context=${1:?Name the kubectl context of a throwaway cluster.}
cd "$(dirname "$0")"

k() { kubectl --context "$context" -n smoke "$@"; }

eventually() {
  for _ in $(seq 120); do
    "$@" && return
    sleep 2
  done
  echo "After 4 minutes, still not true: $*. See the Events and logs in the namespace smoke." >&2
  return 1
}

scaled_to_zero() { [ -z "$(k get pods -l serving.knative.dev/service=config-watcher -o name)" ]; }

completed() { [ -n "$(k get events --field-selector reason=RestartCompleted -o name)" ]; }

four_pods_serve() {
  local pods pod
  mapfile -t pods < <(k get pods -l app=webapp -o name)
  [ "${#pods[@]}" = 4 ] || return 1
  for pod in "${pods[@]}"; do
    [ "$(k exec "$pod" -- wget -qO- http://127.0.0.1:8080)" = "$1" ] || return 1
  done
}

k create namespace smoke
k apply -k .
k wait ksvc,apiserversource,pingsource --all --for=condition=Ready --timeout=5m
k apply -f ../../examples/webapp.yaml
k rollout status deployment webapp --timeout=3m
eventually scaled_to_zero

k patch configmap webapp-config -p '{"data":{"message":"Hello again"}}'
eventually four_pods_serve "Hello again"
eventually completed
k describe configmap webapp-config

name: Checks

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    steps:
      # The rollback test builds an earlier release from the history.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      # The tests install etcd and Kubernetes here on their first run.
      - uses: actions/cache@v5
        with:
          path: ~/.cache/config-watcher
          key: cluster-${{ runner.arch }}-${{ hashFiles('tools/cluster/releases.ts') }}
      - run: npm ci --ignore-scripts
      - run: npm run format:check
      - run: npm run lint
      - run: npm run typecheck
      - run: npm test
      - run: npx vitest run --project shared rollback.test
      - run: npm run demo

  knative:
    name: Smoke test on kind with Knative
    runs-on: ubuntu-latest
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v7
      - uses: helm/kind-action@v1
        with:
          cluster_name: smoke
          version: v0.30.0
          node_image: kindest/node:v1.34.0
          kubectl_version: v1.34.3
      - run: .github/smoke/install-knative.sh kind-smoke
      # Knative asks no registry about an image under kind.local.
      - name: Build the image
        run: |
          docker build --tag kind.local/config-watcher:smoke .
          kind load docker-image --name smoke kind.local/config-watcher:smoke
      - run: .github/smoke/replace-pods.sh kind-smoke
      - name: Show what happened
        if: failure()
        run: |
          kubectl -n smoke get ksvc,apiserversources,pingsources,pods,leases,events
          kubectl -n smoke logs -l app.kubernetes.io/name=config-watcher --all-containers --tail=200

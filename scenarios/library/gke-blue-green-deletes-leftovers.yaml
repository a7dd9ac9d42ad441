apiVersion: upsim/v1
kind: Scenario
name: gke-blue-green-deletes-leftovers
description: >-
  A budget allows no eviction, so both replicas stay on the old pool. After the soak GKE deletes
  them together.
report: https://cloud.google.com/kubernetes-engine/docs/concepts/node-pool-upgrade-strategies
cluster:
  nodes: gke-blue-green
  pools: [{name: worker, nodes: 2}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: ledger, namespace: bank}
    spec:
      replicas: 2
      selector: {matchLabels: {app: ledger}}
      template:
        metadata: {labels: {app: ledger}}
        spec:
          containers:
          - name: ledger
            image: "example.com/ledger:1"
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: ledger, namespace: bank}
    spec: {maxUnavailable: 0, selector: {matchLabels: {app: ledger}}}
steps:
- updateNodes: true
variants:
- name: as-reported
  expect:
    violations:
    - {invariant: budget-respected}
    - {invariant: available, subject: Deployment/bank/ledger}
- name: fixed
  description: The budget lets one pod go.
  changes:
  - {object: PodDisruptionBudget/bank/ledger, patch: {spec: {maxUnavailable: 1}}}

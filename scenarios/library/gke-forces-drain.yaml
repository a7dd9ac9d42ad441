apiVersion: upsim/v1
kind: Scenario
name: gke-forces-drain
description: >-
  A budget demands the only replica. GKE honours it for an hour, and then deletes the pod.
report: https://cloud.google.com/kubernetes-engine/docs/concepts/node-pool-upgrade-strategies
cluster:
  nodes: gke
  pools: [{name: worker, nodes: 2}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: ledger, namespace: bank}
    spec:
      replicas: 1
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
    spec: {minAvailable: 1, selector: {matchLabels: {app: ledger}}}
steps:
- updateNodes: true
variants:
- name: as-reported
  expect:
    violations:
    - {invariant: budget-respected}
- name: fixed
  description: A second replica gives the budget one pod to spare.
  changes:
  - {object: Deployment/bank/ledger, patch: {spec: {replicas: 2}}}

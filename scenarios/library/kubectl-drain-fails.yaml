apiVersion: upsim/v1
kind: Scenario
name: kubectl-drain-fails
description: >-
  A pod has two budgets. Its eviction is answered with 500, on which kubectl drain gives up at
  once.
report: https://github.com/kubernetes/kubernetes/issues/75957
cluster:
  nodes: kubectl
  pools: [{name: worker, nodes: 3}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 3
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - name: web
            image: "example.com/web:1"
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web, namespace: shop}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web-again, namespace: shop}
    spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
steps:
- updateNodes: true
variants:
- name: as-reported
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, says: kubectl drain gave up}
- name: fixed
  description: One budget is left.
  changes:
  - {object: PodDisruptionBudget/shop/web-again, remove: true}

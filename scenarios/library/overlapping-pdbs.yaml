apiVersion: upsim/v1
kind: Scenario
name: overlapping-pdbs
description: >-
  Two budgets select the same pods. Both have room, but the API server evicts no such pod.
report: https://github.com/kubernetes/kubernetes/issues/75957
cluster:
  pools: [{name: worker, nodes: 2}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: "example.com/web:1"}]}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web, namespace: shop}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web-again, namespace: shop}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
steps:
- updateNodes: true
variants:
- name: as-reported
  checks:
  - {name: keeps-serving, always: 'ready("Deployment/shop/web") == 2'}
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: Deployment/shop/web, says: more than one PodDisruptionBudget}
- name: fixed
  description: One budget is deleted.
  changes:
  - {object: PodDisruptionBudget/shop/web-again, remove: true}

apiVersion: upsim/v1
kind: Scenario
name: pdb-allows-no-disruption
description: >-
  A budget demands the only replica, so its node can never be drained.
report: https://github.com/hitachienergy/epiphany/issues/2380
cluster:
  pools: [{name: worker, nodes: 2}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 1
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: "example.com/web:1"}]}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web, namespace: shop}
    spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
steps:
- updateNodes: true
checks:
- {name: keeps-serving, always: 'ready("Deployment/shop/web") >= 1'}
variants:
- name: as-reported
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: Deployment/shop/web, says: would violate the pod's disruption budget}
- name: fixed
  description: A second replica gives the budget one pod to spare.
  changes:
  - {object: Deployment/shop/web, patch: {spec: {replicas: 2}}}

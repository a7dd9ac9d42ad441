apiVersion: upsim/v1
kind: Scenario
name: tolerate-all-returns-to-cordoned-node
description: >-
  A pod tolerates every taint, a cordon's too. Each time it is evicted it returns to the node being drained,
  which is the emptiest.
report: https://github.com/projectcalico/calico/issues/6136
cluster:
  pools: [{name: worker, nodes: 2}]
  drainUntilEmpty: true
  timings: {podStop: 20s-30s}
  objects:
  # This keeps the second worker busy.
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: batch, namespace: shop}
    spec:
      selector: {matchLabels: {app: batch}}
      template:
        metadata: {labels: {app: batch}}
        spec:
          nodeSelector: {kubernetes.io/hostname: worker-1}
          containers:
          - {name: batch, image: "example.com/batch:1", resources: {requests: {cpu: 3, memory: 12Gi}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: agent, namespace: shop}
    spec:
      replicas: 1
      selector: {matchLabels: {app: agent}}
      template:
        metadata: {labels: {app: agent}}
        spec:
          tolerations: [{operator: Exists}]
          containers: [{name: agent, image: "example.com/agent:1", resources: {requests: {cpu: 100m}}}]
steps:
- updateNodes: true
variants:
- name: as-reported
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: Deployment/shop/agent, says: came back to the cordoned node}
- name: fixed
  description: The pod tolerates only the taint that it needs to.
  changes:
  - object: Deployment/shop/agent
    patch: {spec: {template: {spec: {tolerations: [{key: CriticalAddonsOnly, operator: Exists}]}}}}

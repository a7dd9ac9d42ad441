apiVersion: upsim/v1
kind: Scenario
name: cluster-api-waits-for-ever
description: >-
  A pod that never ends is labelled wait-completed. Cluster API has no drain timeout, and waits
  for it.
report: https://cluster-api.sigs.k8s.io/tasks/automated-machine-management/machine_deletions
cluster:
  nodes: cluster-api
  pools: [{name: worker, nodes: 2}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: queue, namespace: jobs}
    spec:
      replicas: 1
      selector: {matchLabels: {app: queue}}
      template:
        metadata: {labels: {app: queue, cluster.x-k8s.io/drain: wait-completed}}
        spec:
          containers:
          - name: queue
            image: "example.com/queue:1"
steps:
- updateNodes: true
variants:
- name: as-reported
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: Deployment/jobs/queue, says: to complete}
- name: fixed
  description: Without the label the pod is evicted.
  changes:
  - object: Deployment/jobs/queue
    patch: {spec: {template: {metadata: {labels: {cluster.x-k8s.io/drain: null}}}}}

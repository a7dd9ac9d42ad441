apiVersion: upsim/v1
kind: Scenario
name: restart-while-buffers-are-removed
description: The updater restarts after it has removed one buffer node, and does not wait for that node again.
seed: 15807
cluster:
  objects:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: prometheus, namespace: apps}
    spec:
      replicas: 2
      selector: {matchLabels: {app: prometheus}}
      template:
        metadata: {labels: {app: prometheus}}
        spec: {containers: [{name: main, image: prometheus:1}]}
      volumeClaimTemplates:
      - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  nodes: aks
steps:
- {updateNodes: true}
- {afterRequest: {actor: node-pools, count: 6}, fault: {type: restart, actor: node-pools, for: 30s}}
floors: {"*": 0}

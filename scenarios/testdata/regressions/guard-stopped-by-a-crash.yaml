apiVersion: upsim/v1
kind: Scenario
name: guard-stopped-by-a-crash
description: An evicted guard comes back even if its node crashes before its deletion is confirmed, so that it ends as Succeeded.
cluster:
  pools: [{name: master, nodes: 2}]
  timings: {podStop: 25s}
  objects:
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: guard, namespace: etcd}, spec: {minAvailable: 1, selector: {matchLabels: {app: guard}}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: guard-0, namespace: etcd, labels: {app: guard}}
    spec: {nodeName: master-0, tolerations: [{operator: Exists}], containers: [{name: guard, image: "guard:1"}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: guard-1, namespace: etcd, labels: {app: guard}}
    spec: {nodeName: master-1, tolerations: [{operator: Exists}], containers: [{name: guard, image: "guard:1"}]}
steps:
- {updateNodes: true}
- {afterRequest: {verb: evict}, fault: {type: api-error, actor: kubelet, kind: Pod, for: 1m}}
- {after: 40s, fault: {type: node-crash, node: master-0, for: 3m}}

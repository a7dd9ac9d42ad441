apiVersion: upsim/v1
kind: Scenario
name: preemption-ignores-pdb
description: >-
  A drain evicts a pod of high priority. To make room for it the scheduler deletes another, whose budget
  allows no disruption.
report: https://github.com/kubernetes/kubernetes/issues/91492
cluster:
  pools: [{name: worker, nodes: 2, cpu: 4}]
  objects:
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: checkout, namespace: shop}
    spec:
      replicas: 1
      selector: {matchLabels: {app: checkout}}
      template:
        metadata: {labels: {app: checkout}}
        spec:
          priorityClassName: urgent
          affinity:
            nodeAffinity:
              preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 100
                preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-0]}]}
          containers: [{name: checkout, image: "example.com/checkout:1", resources: {requests: {cpu: 3}}}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: search, namespace: shop}
    spec:
      replicas: 1
      selector: {matchLabels: {app: search}}
      template:
        metadata: {labels: {app: search}}
        spec:
          affinity:
            nodeAffinity:
              preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 100
                preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-1]}]}
          containers: [{name: search, image: "example.com/search:1", resources: {requests: {cpu: 3}}}]
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: search, namespace: shop}
    spec: {minAvailable: 1, selector: {matchLabels: {app: search}}}
steps:
- updateNodes: true
variants:
- name: as-reported
  expect:
    violations:
    - {invariant: budget-respected, subject: Deployment/shop/search, says: preempt}
- name: fixed
  description: There is spare room, and a second replica lets the budget's own node be drained.
  cluster:
    pools: [{name: worker, nodes: 4, cpu: 4}]
  changes:
  - {object: Deployment/shop/search, patch: {spec: {replicas: 2}}}
- name: never-preempts
  description: The urgent pod waits instead. The budget holds, and then stops the drain of its own node.
  changes:
  - {object: PriorityClass/urgent, patch: {preemptionPolicy: Never}}
  checks:
  - {name: keeps-serving, always: 'ready("Deployment/shop/search") == 1'}
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: Deployment/shop/search, says: would violate the pod's disruption budget}

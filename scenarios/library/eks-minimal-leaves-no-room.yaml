apiVersion: upsim/v1
kind: Scenario
name: eks-minimal-leaves-no-room
description: >-
  The MINIMAL strategy cordons every node before it adds one. An evicted pod has nowhere to go, so
  the budget keeps the next one until EKS fails the update.
report: https://docs.aws.amazon.com/eks/latest/userguide/managed-node-update-behavior.html
cluster:
  nodes: eks-minimal
  pools: [{name: worker, nodes: 2, zones: [a]}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 4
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
steps:
- updateNodes: true
variants:
- name: as-reported
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: Deployment/shop/web, says: PodEvictionFailure}
    - {invariant: recovers, subject: Deployment/shop/web}
- name: fixed
  description: The DEFAULT strategy adds nodes first.
  cluster: {nodes: eks}

apiVersion: upsim/v1
kind: Scenario
name: eks-drain-times-out
description: >-
  Pods leave one at a time, and each replacement takes five minutes to be ready. EKS allows a node
  15 minutes, and fails the update.
report: https://docs.aws.amazon.com/eks/latest/userguide/managed-node-update-behavior.html
cluster:
  nodes: eks
  pools: [{name: worker, nodes: 2, zones: [a]}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 12
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - name: web
            image: "example.com/web:1"
            readinessProbe: {tcpSocket: {port: 8080}, initialDelaySeconds: 300}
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
- name: fixed
  description: The budget lets half of the pods go at once.
  changes:
  - {object: PodDisruptionBudget/shop/web, patch: {spec: {maxUnavailable: 50%}}}

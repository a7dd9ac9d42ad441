apiVersion: upsim/v1
kind: Scenario
name: aks-drain-times-out
description: >-
  A replacement pod needs 50 minutes to be ready, and the budget keeps the next pod for that long.
  AKS allows a drain 30 minutes, and fails the upgrade.
report: https://learn.microsoft.com/en-us/javascript/api/@azure/arm-containerservice/agentpoolupgradesettings
cluster:
  nodes: aks
  pools: [{name: worker, nodes: 3}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: index, namespace: search}
    spec:
      replicas: 3
      selector: {matchLabels: {app: index}}
      template:
        metadata: {labels: {app: index}}
        spec:
          containers:
          - name: index
            image: "example.com/index:1"
            readinessProbe: {tcpSocket: {port: 8080}, initialDelaySeconds: 3000}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: index, namespace: search}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: index}}}
steps:
- updateNodes: true
variants:
- name: as-reported
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: Deployment/search/index, says: UpgradeFailed}
- name: fixed
  description: The pool allows a drain three hours.
  cluster: {drainTimeout: 3h}

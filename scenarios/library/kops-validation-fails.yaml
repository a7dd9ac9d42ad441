apiVersion: upsim/v1
kind: Scenario
name: kops-validation-fails
description: >-
  A critical pod takes 20 minutes to be ready after it has moved. kOps waits 15 minutes for the
  cluster to validate, and stops.
report: https://kops.sigs.k8s.io/operations/rolling-update/
cluster:
  nodes: kops
  pools: [{name: worker, nodes: 2}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: catalog, namespace: kube-system}
    spec:
      replicas: 1
      selector: {matchLabels: {app: catalog}}
      template:
        metadata: {labels: {app: catalog}}
        spec:
          priorityClassName: system-cluster-critical
          containers:
          - name: catalog
            image: "example.com/catalog:1"
            readinessProbe: {tcpSocket: {port: 8080}, initialDelaySeconds: 1200}
steps:
- updateNodes: true
variants:
- name: as-reported
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, says: cluster did not validate}
- name: fixed
  description: The pod has no critical priority class, so kOps does not wait for it.
  changes:
  - {object: Deployment/kube-system/catalog, patch: {spec: {template: {spec: {priorityClassName: null}}}}}

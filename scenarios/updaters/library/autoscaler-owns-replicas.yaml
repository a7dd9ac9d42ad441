apiVersion: upsim/v1
kind: Scenario
name: autoscaler-owns-replicas
description: >-
  An autoscaler has scaled a Deployment whose manifest sets replicas. Helm 4 applies on the
  server, and fails with a conflict over that field.
report: https://kubernetes.io/docs/concepts/workloads/autoscaling/horizontal-pod-autoscale/
cluster: {nodes: none}
updater: {via: helm, namespace: jobs}
releases:
- version: 1.0.0
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: worker}
    spec:
      replicas: 2
      selector: {matchLabels: {app: worker}}
      template:
        metadata: {labels: {app: worker}}
        spec:
          containers:
          - name: worker
            image: "example.com/worker:$VERSION"
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: worker}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
      minReplicas: 5
      maxReplicas: 10
- version: 1.1.0
  base: 1.0.0
steps:
- install: 1.0.0
- update: 1.1.0
variants:
- name: as-reported
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, says: conflict}
- name: fixed
  description: The manifest leaves replicas to the autoscaler.
  changes:
  - {object: Deployment/worker, patch: {spec: {replicas: null}}}

apiVersion: upsim/v1
kind: Scenario
name: retry-after-a-restart-in-mid-drain
description: A tool that is started again gives each drain its whole time, even one that a restart had cut short.
seed: 12401
cluster:
  pools: [{name: worker, nodes: 3, zones: [a, b], maxSurge: 2}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: apps}
    spec:
      replicas: 3
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web:1}]}}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web, namespace: apps}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
  - apiVersion: v1
    kind: Service
    metadata: {name: web, namespace: apps}
    spec: {ports: [{port: 80}], selector: {app: web}}
  nodes: kops
  retryAfterFaults: true
steps:
- {updateNodes: true}
- afterRequest: {actor: node-pools, count: 10}
  atLatest: 10m
  fault: {type: restart, actor: node-pools, for: 30s}
- {fault: {type: api-error, for: 2m}}
floors: {"*": 0, Deployment/apps/web: 2}

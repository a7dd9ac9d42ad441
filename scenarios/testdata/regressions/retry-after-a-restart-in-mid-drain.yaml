apiVersion: upsim/v1
kind: Scenario
name: retry-after-a-restart-in-mid-drain
description: A tool that is started again gives each drain its whole time, even one that a restart had cut short.
seed: 12401
cluster:
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: apps}
    spec:
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web:1}]}}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web, namespace: apps}
    spec: {selector: {}}
  nodes: kops
steps: [{updateNodes: true}]
floors: {"*": 0}

apiVersion: upsim/v1
kind: Scenario
name: anti-affinity-surge-deadlock
description: >-
  Replicas that repel each other fill every node. A rollout adds a pod before it removes one, and that pod
  fits nowhere.
report: https://github.com/kubernetes/kubernetes/issues/116891
cluster:
  pools: [{name: worker, nodes: 3}]
  nodes: none
releases:
- version: 1.0.0
  objects:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 3
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
          containers: [{name: web, image: "example.com/web:$VERSION"}]
- {version: 1.1.0, base: 1.0.0}
steps:
- install: 1.0.0
- update: 1.1.0
variants:
- name: as-reported
  checks:
  - {name: keeps-serving, always: 'ready("Deployment/shop/web") == 3'}
  - name: deadline-passes
    atEnd: condition("Deployment/shop/web", "Progressing").reason == "ProgressDeadlineExceeded"
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: Deployment/shop/web, says: didn't match pod anti-affinity rules}
- name: fixed
  description: The rollout may remove a pod first.
  changes:
  - {object: Deployment/shop/web, patch: {spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}}}
  floors: {Deployment/shop/web: 2}

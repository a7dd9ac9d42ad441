apiVersion: upsim/v1
kind: Scenario
name: statefulset-stuck-after-rollback
description: >-
  A StatefulSet is updated to an image that does not exist, and rolled back. Its controller will not replace
  the broken pod until that pod is ready.
report: https://github.com/kubernetes/kubernetes/issues/67250
cluster:
  pools: [{name: worker, nodes: 3}]
  nodes: none
releases:
- version: 1.0.0
  objects:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db, namespace: shop}
    spec:
      replicas: 3
      serviceName: db
      podManagementPolicy: OrderedReady
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: {containers: [{name: db, image: "example.com/db:$VERSION"}]}
- {version: 1.0.1, base: 1.0.0}
steps:
- &install {install: 1.0.0}
- &no-such-image {fault: {type: failed-pull, image: "example.com/db:1.0.1"}}
- &update {update: 1.0.1}
- &roll-back {after: 10m, update: 1.0.0}
floors: {StatefulSet/shop/db: 2}
checks:
- {name: every-replica-returns, atEnd: 'ready("StatefulSet/shop/db") == 3'}
variants:
- name: as-reported
  checks:
  - name: broken-pod-outlives-the-rollback
    atEnd: >-
      object("StatefulSet/shop/db").spec.template.spec.containers[0].image.endsWith(":1.0.0") &&
      object("Pod/shop/db-2").spec.containers[0].image.endsWith(":1.0.1")
  expect:
    outcome: Stuck
    violations:
    - {invariant: every-replica-returns}
    warnings: # While a fault is in force, a hang is only a warning.
    - {invariant: recovers, subject: StatefulSet/shop/db, says: Back-off pulling image}
    - {invariant: update-finishes, subject: StatefulSet/shop/db, says: waits for it to be ready before replacing it}
- name: fixed
  description: The broken pod is deleted by hand, after the rollback.
  steps: [*install, *no-such-image, *update, *roll-back, {after: 10m, delete: Pod/shop/db-2}]

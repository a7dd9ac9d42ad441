apiVersion: upsim/v1
kind: Scenario
name: rwo-multi-attach-deadlock
description: >-
  A rollout starts the new pod on another node, where it waits for a disk that the old pod holds until the
  new one is ready.
report: https://github.com/harvester/vm-import-controller/issues/23
cluster:
  pools: [{name: worker, nodes: 2, zones: [a], cpu: 4}]
  nodes: none
  objects:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data, namespace: shop}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
releases:
- version: 1.0.0
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: importer, namespace: shop}
    spec:
      replicas: 1
      selector: {matchLabels: {app: importer}}
      template:
        metadata: {labels: {app: importer}}
        spec:
          volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
          containers:
          - name: importer
            image: example.com/importer:$VERSION
            resources: {requests: {cpu: 3}} # Two do not fit on one node.
            volumeMounts: [{name: data, mountPath: /data}]
- {version: 1.1.0, base: 1.0.0}
steps:
- install: 1.0.0
- update: 1.1.0
variants:
- name: as-reported
  floors: {Deployment/shop/importer: 1}
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: Deployment/shop/importer, says: Multi-Attach error}
- name: fixed
  description: The old pod stops first, at the price of a short outage.
  changes:
  - {object: Deployment/shop/importer, patch: {spec: {strategy: {type: Recreate}}}}
  expect:
    warnings:
    - {invariant: available, subject: Deployment/shop/importer}

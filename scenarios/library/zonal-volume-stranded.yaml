apiVersion: upsim/v1
kind: Scenario
name: zonal-volume-stranded
description: >-
  Nodes are replaced, and the only one in a zone comes back in another. A replica's disk stays behind.
report: https://github.com/freelawproject/courtlistener/issues/3245
cluster:
  nodes: replace
  pools: [{name: worker, nodes: 3, zones: [a, b, c], replacementZones: [b, b, c]}]
  objects:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db, namespace: shop}
    spec:
      replicas: 3
      serviceName: db
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}
          containers: [{name: db, image: "example.com/db:1", volumeMounts: [{name: data, mountPath: /data}]}]
      volumeClaimTemplates:
      - metadata: {name: data}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
steps:
- updateNodes: true
variants:
- name: as-reported
  expect:
    violations:
    - {invariant: recovers, subject: StatefulSet/shop/db, says: didn't match PersistentVolume's node affinity}
- name: fixed
  description: Each node is replaced in its own zone.
  cluster:
    pools: [{name: worker, nodes: 3, zones: [a, b, c]}]

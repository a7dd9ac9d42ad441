apiVersion: upsim/v1
kind: Scenario
name: drain
description: >-
  Prometheus is installed while only one worker takes pods. Anti-affinity makes its second replica wait for
  another worker, and a budget spaces the drains. Without them, zonal volumes keep both replicas together.
cluster:
  pools:
  - {name: master, nodes: 3}
  - {name: worker, nodes: 2}
variants:
- name: unprotected
  steps:
  - &cordon {cordon: worker-1}
  - apply:
    - apiVersion: apps/v1
      kind: StatefulSet
      metadata: &name {name: prometheus, namespace: monitoring}
      spec:
        replicas: 2
        podManagementPolicy: Parallel
        selector: &pair {matchLabels: &labels {app: prometheus}}
        template:
          metadata: {labels: *labels}
          spec:
            containers: &containers
            - {name: prometheus, image: example.com/prometheus:3.0, volumeMounts: [{name: db, mountPath: /db}]}
        volumeClaimTemplates: &claims
        - metadata: {name: db}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 40Gi}}}
  - &uncordon {after: 2m, uncordon: worker-1}
  - &update {after: 2m, updateNodes: true}
  expect:
    violations:
    - {invariant: available, subject: StatefulSet/monitoring/prometheus}
- name: protected
  steps:
  - *cordon
  - apply:
    - apiVersion: apps/v1
      kind: StatefulSet
      metadata: *name
      spec:
        replicas: 2
        podManagementPolicy: Parallel
        selector: *pair
        template:
          metadata: {labels: *labels}
          spec:
            affinity:
              podAntiAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                - {topologyKey: kubernetes.io/hostname, labelSelector: *pair}
            containers: *containers
        volumeClaimTemplates: *claims
    - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: *name, spec: {minAvailable: 1, selector: *pair}}
  - *uncordon
  - *update

apiVersion: upsim/v1
kind: Scenario
name: prometheus-outage
description: >-
  Both Prometheus replicas start on one worker while the others are cordoned, and their zonal volumes keep
  them there. With no budget, the drain of that worker takes both until it has rebooted.
report: https://bugzilla.redhat.com/show_bug.cgi?id=1933847
cluster:
  timings: {podStop: 15s-30s} # Prometheus is slow to stop.
releases:
# This has both protections. The others start from it.
- version: 4.9.1
  files:
    0000_50_monitoring_prometheus.yaml:
    - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-monitoring}}
    - apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: prometheus-k8s, namespace: openshift-monitoring}
      spec:
        replicas: 2
        serviceName: prometheus
        podManagementPolicy: Parallel
        selector: &pair {matchLabels: {app.kubernetes.io/name: prometheus}}
        template:
          metadata: {labels: {app.kubernetes.io/name: prometheus}}
          spec:
            affinity:
              podAntiAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                - {topologyKey: kubernetes.io/hostname, labelSelector: *pair}
            containers:
            - {name: prometheus, image: "example.com/prometheus:$VERSION", volumeMounts: [{name: db, mountPath: /db}]}
        volumeClaimTemplates:
        - metadata: {name: db}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 40Gi}}}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: prometheus-k8s, namespace: openshift-monitoring}
      spec: {minAvailable: 1, selector: *pair}
    0000_50_monitoring_status.yaml: &status
    - apiVersion: config.openshift.io/v1
      kind: ClusterOperator
      metadata: {name: monitoring}
      status: {versions: [{name: operator, version: $VERSION}]}
# Here the operator comes first, so that the install does not wait for a replica that has nowhere to go.
- version: 4.9.0
  base: 4.9.1
  files: {0000_40_monitoring_status.yaml: *status, 0000_50_monitoring_status.yaml: []}
- {version: 4.10.0, base: 4.9.1}
steps:
- &cordon-1 {cordon: worker-1}
- &cordon-2 {cordon: worker-2}
- &install {install: 4.9.0}
- &uncordon-1 {uncordon: worker-1}
- &uncordon-2 {uncordon: worker-2}
- &update {after: 2m, update: 4.9.1}
variants:
- name: as-reported
  defects: [unprotected-prometheus]
  checks:
  - name: scheduler-says-why
    eventually: >-
      condition("Pod/openshift-monitoring/prometheus-k8s-0", "PodScheduled").message.startsWith(
      "0/6 nodes are available: 2 node(s) didn't match PersistentVolume's node affinity, " +
      "2 node(s) had untolerated taint(s), 2 node(s) were unschedulable.")
  expect:
    violations:
    - &outage {invariant: available, subject: StatefulSet/openshift-monitoring/prometheus-k8s}
- name: fixed
  description: Required anti-affinity makes the second replica wait for another worker, and a budget spaces the drains.
- name: budget-alone
  description: The first replica to be evicted fits only the cordoned worker, so the second can never go.
  changes:
  - &no-anti-affinity
    object: StatefulSet/openshift-monitoring/prometheus-k8s
    patch: {spec: {template: {spec: {affinity: null}}}}
  expect:
    outcome: Stuck
    violations:
    - invariant: update-finishes
      subject: StatefulSet/openshift-monitoring/prometheus-k8s
      says: would violate the pod's disruption budget
    - &one-replica-lost {invariant: recovers, subject: StatefulSet/openshift-monitoring/prometheus-k8s}
- name: anti-affinity-alone
  description: The pair is on two workers, and both are drained at once.
  cluster: {maxUnavailable: 2}
  changes:
  - &no-budget {object: PodDisruptionBudget/openshift-monitoring/prometheus-k8s, remove: true}
  steps: [*cordon-2, *install, *uncordon-2, *update]
  expect:
    violations: [*outage]
- name: protected-too-late
  description: >-
    Red Hat bug 1967614, for which the first fix was reverted. An update adds both protections to a pair that
    shares a worker, and the replica that it restarts fits nowhere.
  releases: &starts-unprotected
  - {version: 4.9.0, changes: [*no-anti-affinity, *no-budget]}
  expect:
    outcome: Stuck
    violations:
    - invariant: update-finishes
      subject: StatefulSet/openshift-monitoring/prometheus-k8s
      says: didn't match pod anti-affinity rules
    - *one-replica-lost
- name: single-point-of-failure
  description: The protections come in a minor update instead, which the operator blocks while the pair shares a worker.
  releases: *starts-unprotected
  steps: [*cordon-1, *cordon-2, *install, *uncordon-1, *uncordon-2, &minor-update {after: 2m, update: 4.10.0}]
  checks:
  - name: operator-says-why
    always: condition("ClusterOperator/monitoring", "Upgradeable").reason == "WorkloadSinglePointOfFailure"
  expect: {outcome: Blocked}
- name: claim-dropped
  description: An annotation lets the operator drop one replica's volume and move it. The update then goes ahead.
  releases: *starts-unprotected
  steps:
  - *cordon-1
  - *cordon-2
  - *install
  - *uncordon-1
  - *uncordon-2
  - *minor-update
  - when: condition("ClusterVersion/version", "ReleaseAccepted").status == "False"
    after: 20m
    patch:
      object: PersistentVolumeClaim/openshift-monitoring/db-prometheus-k8s-1
      with: {metadata: {annotations: {openshift.io/cluster-monitoring-drop-pvc: "yes"}}}

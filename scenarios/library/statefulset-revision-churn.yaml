apiVersion: upsim/v1
kind: Scenario
name: statefulset-revision-churn
description: >-
  A StatefulSet gets a new image while its controller's cache of revisions lags. The controller stores the
  template twice, and then cannot settle on either twin: Prometheus pods are re-created without end.
report: https://github.com/kubernetes/kubernetes/issues/56355
cluster:
  objects:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: prometheus, namespace: monitoring}
    spec:
      replicas: 2
      serviceName: prometheus
      selector: {matchLabels: {app: prometheus}}
      template:
        metadata: {labels: {app: prometheus}}
        spec: {containers: [{name: prometheus, image: "example.com/prometheus:1"}]}
steps:
# A run lasts until its faults have healed, so this one is watched for over two hours.
- fault: {type: stale-cache, actor: statefulset-controller, kind: ControllerRevision, delay: 5s, for: 2h}
- patch:
    object: StatefulSet/monitoring/prometheus
    with: {spec: {template: {spec: {containers: [{name: prometheus, image: "example.com/prometheus:2"}]}}}}
checks:
- name: restarts-each-pod-at-most-once
  always: creations("Pod/monitoring/prometheus-0") <= 1 && creations("Pod/monitoring/prometheus-1") <= 1
variants:
- name: as-reported
  defects: [unordered-revisions]
  checks:
  - name: twins-appear
    eventually: list("ControllerRevision", "monitoring").filter(r, r.revision == 2).size() > 1
  expect:
    violations:
    - {invariant: quiescent, subject: StatefulSet/monitoring/prometheus}
    - {invariant: restarts-each-pod-at-most-once}
- name: fixed
  description: The controller reuses the revision that it finds stored, and sorts revisions in a fixed order.
  checks:
  - name: both-pods-are-updated
    atEnd: >-
      pods("StatefulSet/monitoring/prometheus").filter(p, p.spec.containers[0].image.endsWith(":2")).size() == 2
- name: late-twin
  description: A twin that an older controller left behind restarts each pod once, and no more.
  steps:
  - apply:
    - apiVersion: apps/v1
      kind: ControllerRevision
      metadata: {name: prometheus-twin, namespace: monitoring, labels: {app: prometheus}}
      revision: 1
      data:
        spec:
          template: # As the API server stores it, with its defaults.
            metadata: {labels: {app: prometheus}}
            spec:
              containers:
              - name: prometheus
                image: example.com/prometheus:1
                imagePullPolicy: IfNotPresent
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
  checks:
  - name: both-pods-follow-the-twin
    atEnd: object("StatefulSet/monitoring/prometheus").status.currentRevision == "prometheus-twin"

apiVersion: upsim/v1
kind: Scenario
name: no-capacity-during-drain
description: >-
  The cluster has no room for an evicted pod, which waits for its own node to reboot.
report: https://github.com/kubernetes/kops/issues/2724
cluster:
  pools: [{name: worker, nodes: 2, cpu: 4}]
  timings: {podStart: 2s-5s}
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: "example.com/web:1", resources: {requests: {cpu: 3}}}]}
steps:
- updateNodes: true
checks:
- name: every-pod-has-room
  always: >-
    !pods("Deployment/shop/web").exists(p,
    p.status.?conditions.orValue([]).exists(c, c.?message.orValue("").contains("Insufficient cpu")))
variants:
- name: as-reported
  expect:
    violations:
    - {invariant: every-pod-has-room}
- name: fixed
  description: A third worker keeps one node's worth of room free.
  cluster:
    pools: [{name: worker, nodes: 3, cpu: 4}]
- name: slow-start
  description: The next drain does not wait for the returning pod. If that starts slowly, both replicas are down.
  cluster:
    timings: {podStart: 1m-2m}
  expect:
    violations:
    - {invariant: every-pod-has-room}
    - {invariant: available, subject: Deployment/shop/web}

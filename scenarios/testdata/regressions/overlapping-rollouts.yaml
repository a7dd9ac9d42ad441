apiVersion: upsim/v1
kind: Scenario
name: overlapping-rollouts
description: >-
  A second rollout starts while the first has pod 0 down. Kubernetes then takes pod 1 of a Parallel StatefulSet too,
  so the outage is real, and no generated scenario may promise otherwise.
cluster:
  timings: {podStart: 30s, podStop: 1s}
  objects:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: pair, namespace: apps}
    spec:
      replicas: 2
      selector: {matchLabels: {app: pair}}
      template:
        metadata: {labels: {app: pair}}
        spec: {containers: [{name: main, image: "pair:1"}]}
steps:
- patch: {object: StatefulSet/apps/pair, with: {spec: {template: {spec: {containers: [{name: main, image: "pair:2"}]}}}}}
- after: 45s
  patch: {object: StatefulSet/apps/pair, with: {spec: {template: {spec: {containers: [{name: main, image: "pair:3"}]}}}}}
variants:
- name: ordered
- name: parallel
  changes:
  - {object: StatefulSet/apps/pair, patch: {spec: {podManagementPolicy: Parallel}}}
  expect:
    violations:
    - {invariant: available, subject: StatefulSet/apps/pair}

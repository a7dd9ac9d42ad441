apiVersion: upsim/v1
kind: Scenario
name: removed-api-in-stored-release
description: >-
  The cluster moves to a version without policy/v1beta1. The new release is right, but Helm cannot
  read the one that it stored, and refuses the upgrade.
report: https://helm.sh/docs/topics/kubernetes_apis/
cluster: {kubernetes: "1.24", nodes: none}
updater: {via: helm, namespace: shop}
releases:
- version: 1.0.0
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - name: web
            image: "example.com/web:$VERSION"
  - apiVersion: policy/v1beta1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
- version: 1.1.0
  base: 1.0.0
  objects:
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
steps:
- install: 1.0.0
- kubernetes: "1.25"
- update: 1.1.0
variants:
- name: as-reported
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, says: policy/v1beta1}
    - {invariant: version-skew, subject: PodDisruptionBudget/shop/web}
- name: fixed
  description: The release is upgraded before the cluster.
  steps:
  - install: 1.0.0
  - update: 1.1.0
  - {afterUpdate: true, kubernetes: "1.25"}

apiVersion: upsim/v1
kind: Scenario
name: hook-before-service-account
description: >-
  A pre-upgrade hook runs as an account that the same upgrade brings. Helm makes the account only
  after the hook, so the Job gets no pod.
report: https://github.com/temporalio/helm-charts/issues/432
cluster: {nodes: none}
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
- version: 1.1.0
  base: 1.0.0
  objects:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: migrator}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
    spec:
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: migrator
          containers: [{name: migrate, image: "example.com/web:$VERSION"}]
steps:
- install: 1.0.0
- update: 1.1.0
variants:
- name: as-reported
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, says: serviceaccount "migrator" not found}
- name: fixed
  description: The account is a hook too, with a lower weight.
  changes:
  - object: ServiceAccount/migrator
    patch: {metadata: {annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-weight: "-1"}}}

apiVersion: upsim/v1
kind: Scenario
name: deployment-selector-changed
description: >-
  A Deployment's selector holds the version. A selector cannot change, so the release installs but never
  updates.
report: https://github.com/jetstack/version-checker/issues/140
cluster:
  pools: [{name: worker, nodes: 2}]
  nodes: none
releases:
- version: 1.0.0
  objects:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web, version: $VERSION}}
      template:
        metadata: {labels: {app: web, version: $VERSION}}
        spec: {containers: [{name: web, image: "example.com/web:$VERSION"}]}
- {version: 1.1.0, base: 1.0.0}
steps:
- install: 1.0.0
- update: 1.1.0
floors: {Deployment/shop/web: 2}
variants:
- name: as-reported
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: Deployment/shop/web, says: field is immutable}
- name: fixed
  description: The new release keeps the old selector, and the label that it selects.
  releases:
  - version: 1.1.0
    changes:
    - object: Deployment/shop/web
      patch: {spec: {selector: {matchLabels: {version: 1.0.0}}, template: {metadata: {labels: {version: 1.0.0}}}}}

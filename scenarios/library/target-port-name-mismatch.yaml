apiVersion: upsim/v1
kind: Scenario
name: target-port-name-mismatch
description: >-
  A release renames a container's port, and its Service still asks for the old name. Every pod is ready, and
  none can be reached.
report: https://github.com/rimusz/charts/issues/145
cluster:
  pools: [{name: worker, nodes: 2}]
  nodes: none
releases:
- version: 1.0.0
  objects:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: proxy, namespace: shop}
    spec:
      replicas: 2
      selector: {matchLabels: {app: proxy}}
      template:
        metadata: {labels: {app: proxy}}
        spec:
          containers:
          - {name: proxy, image: "example.com/proxy:$VERSION", ports: [{name: db, containerPort: 5432}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: proxy, namespace: shop}
    spec: {selector: {app: proxy}, ports: [{port: 5432, targetPort: db}]}
- version: 1.1.0
  base: 1.0.0
  changes:
  - object: Deployment/shop/proxy
    patch: {spec: {template: {spec: {containers: [{name: proxy, ports: [{name: sql, containerPort: 5432}]}]}}}}
steps:
- install: 1.0.0
- update: 1.1.0
floors: {Deployment/shop/proxy: 2}
variants:
- name: as-reported
  expect:
    violations:
    - {invariant: service-targets, subject: Service/shop/proxy}
- name: fixed
  description: The Service targets the port by its number.
  changes:
  - {object: Service/shop/proxy, patch: {spec: {ports: [{port: 5432, targetPort: 5432}]}}}

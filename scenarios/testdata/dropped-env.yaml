# dropped-env.yaml
apiVersion: upsim/v1
kind: Scenario
name: dropped-env
description: A release drops a container's only environment variable.
report: Red Hat bug 1951339
cluster: {nodes: none}
releases:
- version: 1.0.0
  files:
    0000_50_shop_operator.yaml:
    - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: operator, namespace: shop}
      spec:
        selector: {matchLabels: {app: operator}}
        template:
          metadata: {labels: {app: operator}}
          spec:
            containers:
            - {name: operator, image: "example.com/operator:$VERSION", env: [{name: LEGACY, value: "1"}]}
- version: 1.1.0
  base: 1.0.0
  changes:
  - object: Deployment/shop/operator
    patch: {spec: {template: {spec: {containers: [{name: operator, env: null}]}}}}
steps:
- install: 1.0.0
- update: 1.1.0
variants:
- name: as-reported
  defects: [keep-dropped-env]
  expect:
    violations:
    - {invariant: converges, subject: Deployment/shop/operator, says: env}
- name: fixed
  checks:
  - name: no-pod-has-it
    atEnd: pods("Deployment/shop/operator").map(p, has(p.spec.containers[0].env)) == [false]

apiVersion: upsim/v1
kind: Scenario
name: duplicate-named-port
description: >-
  A release moves the port named metrics from an operator to a new proxy container. A merger that keeps the
  old port leaves two of that name, and the Service reaches the wrong one.
report: https://bugzilla.redhat.com/show_bug.cgi?id=1801300
cluster: {nodes: none}
releases:
- version: 4.2.0
  files:
    0000_50_autoscaler_operator.yaml:
    - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-machine-api}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: autoscaler, namespace: openshift-machine-api}
      spec:
        selector: {matchLabels: {app: autoscaler}}
        template:
          metadata: {labels: {app: autoscaler}}
          spec:
            containers:
            - name: operator
              image: example.com/autoscaler:$VERSION
              ports: [{name: webhook, containerPort: 8443}, &old-port {name: metrics, containerPort: 8080}]
    - apiVersion: v1
      kind: Service
      metadata: {name: autoscaler, namespace: openshift-machine-api}
      spec: {selector: {app: autoscaler}, ports: [{name: metrics, port: 9192, targetPort: metrics}]}
    - apiVersion: config.openshift.io/v1
      kind: ClusterOperator
      metadata: {name: autoscaler}
      status: {versions: [{name: operator, version: $VERSION}]}
- version: 4.3.0
  base: 4.2.0
  changes:
  - object: Deployment/openshift-machine-api/autoscaler
    patch:
      spec:
        template:
          spec:
            containers:
            - {name: operator, ports: [{containerPort: 8080, $patch: delete}]}
            - {name: proxy, image: "example.com/proxy:$VERSION", ports: [{name: metrics, containerPort: 9192}]}
steps:
- install: 4.2.0
- update: 4.3.0
variants:
- name: as-reported
  defects: [keep-dropped-ports]
  expect:
    violations:
    - {invariant: unique-port-names, subject: Deployment/openshift-machine-api/autoscaler, says: metrics}
    - {invariant: service-targets, subject: Service/openshift-machine-api/autoscaler, says: "8080"}
    - {invariant: converges, subject: Deployment/openshift-machine-api/autoscaler, says: "ports[metrics]"}
- name: fixed
  description: The merger removes a port that the manifest no longer lists.
  checks: &reaches-the-proxy
  - name: reaches-the-proxy
    atEnd: list("EndpointSlice", "openshift-machine-api").map(s, s.ports[0].port) == [9192]
- name: workaround
  description: The Deployment is deleted after the update. Even the faulty merger makes it again, clean.
  defects: [keep-dropped-ports]
  steps:
  - install: 4.2.0
  - update: 4.3.0
  - {afterUpdate: true, delete: Deployment/openshift-machine-api/autoscaler}
  checks: *reaches-the-proxy
  expect:
    violations:
    - {invariant: unique-port-names, subject: Deployment/openshift-machine-api/autoscaler}
- name: repaired
  description: A cluster that has the stale port is updated by the fixed merger.
  releases:
  - {version: 4.3.1, base: 4.3.0}
  steps:
  - install: 4.3.0
  - patch:
      object: Deployment/openshift-machine-api/autoscaler
      with: {spec: {template: {spec: {containers: [{name: operator, ports: [*old-port]}]}}}}
  - update: 4.3.1
  checks: *reaches-the-proxy
  expect:
    warnings:
    - {invariant: unique-port-names, subject: Deployment/openshift-machine-api/autoscaler}
- name: panic
  description: Red Hat bug 1783221. The merger runs off the end of a list when it removes a port that is not the last.
  defects: [panic-on-removal]
  releases:
  - version: 4.2.0
    changes:
    - object: Service/openshift-machine-api/autoscaler
      patch: {spec: {ports: [{name: webhook, port: 443, targetPort: webhook}, {port: 9192}]}}
  - version: 4.3.0
    changes:
    - {object: Service/openshift-machine-api/autoscaler, patch: {spec: {ports: [{port: 443, $patch: delete}]}}}
  expect:
    outcome: Crashed
    violations:
    - {invariant: no-crash, says: out of range}
- name: hot-loop
  description: Red Hat bug 1881481. The server fills in a field that the merger does not, so every pass writes.
  defects: [undefaulted-target-port]
  changes:
  - {object: Service/openshift-machine-api/autoscaler, patch: {spec: {ports: [{port: 9192, targetPort: null}]}}}
  expect:
    violations:
    - {invariant: quiescent, subject: Service/openshift-machine-api/autoscaler, says: targetPort}

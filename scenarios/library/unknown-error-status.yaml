apiVersion: upsim/v1
kind: Scenario
name: unknown-error-status
description: >-
  Two Deployments take longer to roll out than one pass of the orchestrator lasts. Nothing is wrong, but the
  status reports an unknown error.
report: https://bugzilla.redhat.com/show_bug.cgi?id=1825003
cluster:
  nodes: none
  timings: {podStart: 3m-4m}
releases:
- version: 4.3.0
  files:
    0000_50_console_operator.yaml:
    - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-console}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: console-operator, namespace: openshift-console}
      spec:
        replicas: 3
        selector: {matchLabels: {app: console-operator}}
        template:
          metadata: {labels: {app: console-operator}}
          spec: {containers: [{name: operator, image: "example.com/console:$VERSION"}]}
    - apiVersion: config.openshift.io/v1
      kind: ClusterOperator
      metadata: {name: console}
      status: {versions: [{name: operator, version: $VERSION}]}
    0000_50_registry_operator.yaml:
    - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-registry}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: registry-operator, namespace: openshift-registry}
      spec:
        replicas: 3
        selector: {matchLabels: {app: registry-operator}}
        template:
          metadata: {labels: {app: registry-operator}}
          spec: {containers: [{name: operator, image: "example.com/registry:$VERSION"}]}
    - apiVersion: config.openshift.io/v1
      kind: ClusterOperator
      metadata: {name: registry}
      status: {versions: [{name: operator, version: $VERSION}]}
- {version: 4.3.1, base: 4.3.0}
steps:
- install: 4.3.0
- update: 4.3.1
variants:
- name: as-reported
  defects: [opaque-errors]
  checks:
  - name: reads-as-reported
    eventually: >-
      condition("ClusterVersion/version", "Progressing").message ==
      "Unable to apply 4.3.1: an unknown error has occurred: MultipleErrors"
  expect:
    violations:
    - {invariant: honest-status, subject: ClusterVersion/version}
- name: fixed
  description: A rollout is a wait, and the status names what it waits for.
  checks:
  - name: names-what-it-waits-for
    eventually: condition("ClusterVersion/version", "Progressing").message.contains("waiting on console, registry")
  - name: never-failing
    always: condition("ClusterVersion/version", "Failing").status == "False"
- name: real-failure
  description: For an hour the new registry image cannot be pulled. The status says what failed, and that it goes on trying.
  steps:
  - install: 4.3.0
  - fault: {type: failed-pull, image: "example.com/registry:4.3.1", for: 1h}
  - update: 4.3.1
  checks:
  - name: names-the-failure
    eventually: condition("ClusterVersion/version", "Failing").message.contains("openshift-registry/registry-operator")
  - name: says-it-is-retrying
    eventually: condition("ClusterVersion/version", "Progressing").message.matches("still retrying.* since ")

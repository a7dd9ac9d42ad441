apiVersion: upsim/v1
kind: Scenario
name: paused-machine-config-pool
description: >-
  The worker pool was left paused. The update reports success, and no worker has it.
report: https://github.com/openshift/machine-config-operator/pull/2009
cluster:
  pools: [{name: master, nodes: 3}, {name: worker, nodes: 2, paused: true}]
releases:
- version: 4.5.0
  files:
    0000_80_machine-config_status.yaml:
    - apiVersion: config.openshift.io/v1
      kind: ClusterOperator
      metadata: {name: machine-config}
      status: {versions: [{name: operator, version: $VERSION}]}
- {version: 4.6.0, base: 4.5.0}
steps:
- install: 4.5.0
- update: 4.6.0
checks:
- name: every-node-is-updated
  atEnd: list("MachineConfigPool").all(p, p.status.updatedMachineCount == p.status.machineCount)
variants:
- name: as-reported
  checks:
  - {name: no-worker-is-updated, atEnd: 'object("MachineConfigPool/worker").status.updatedMachineCount == 0'}
  expect:
    violations:
    - {invariant: every-node-is-updated}
    warnings:
    - {invariant: paused-pool, subject: MachineConfigPool/worker}
- name: fixed
  description: The pool is unpaused, and catches up.
  steps:
  - install: 4.5.0
  - update: 4.6.0
  - {afterUpdate: true, unpause: worker}
- name: control-plane-paused
  description: The update waits for the control plane's pool, so pausing that one stalls it.
  cluster:
    pools: [{name: master, nodes: 3, paused: true}, {name: worker, nodes: 2}]
  checks:
  - name: operator-says-why
    atEnd: condition("ClusterOperator/machine-config", "Degraded").reason == "RequiredPoolsFailed"
  expect:
    outcome: Stuck
    violations:
    - {invariant: every-node-is-updated}
    warnings:
    - {invariant: update-finishes, subject: MachineConfigPool/master, says: is paused}
- name: control-plane-unpaused
  description: The stalled update goes on when that pool is unpaused.
  cluster:
    pools: [{name: master, nodes: 3, paused: true}, {name: worker, nodes: 2}]
  steps:
  - install: 4.5.0
  - update: 4.6.0
  - {when: 'condition("ClusterVersion/version", "Failing").status == "True"', unpause: master}

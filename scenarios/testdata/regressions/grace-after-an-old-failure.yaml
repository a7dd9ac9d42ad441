apiVersion: upsim/v1
kind: Scenario
name: grace-after-an-old-failure
description: A failure that a restarted orchestrator took over does not cost the operator its grace in a later update.
seed: 24299
cluster: {checkRules: true}
releases:
- version: 4.8.0
  files:
    0000_50_console_all.yaml:
    - apiVersion: config.openshift.io/v1
      kind: ClusterOperator
      metadata: {name: console}
      status: {versions: [{name: operator}]}
- {version: 4.9.0}
steps:
- {fault: {type: degraded-operator, operator: console, for: 1h40m}}
- {update: 4.8.0, force: true}
- {after: 55m, fault: {type: restart, actor: cluster-version-operator}}
- {afterUpdate: true, fault: {type: degraded-operator, operator: console, for: 1h10m}}
- {after: 200ms, update: 4.9.0}
floors: {"*": 0}

apiVersion: upsim/v1
kind: Scenario
name: node-leaves-its-pool-behind-a-stale-cache
description: A node that has left its pool by the time a stale cache shows it targeted is updated with no pool as the cause.
seed: 1
cluster: {pools: [{name: worker, nodes: 4, zones: [a]}], checkRules: true, timings: {reboot: 1s}}
releases:
- version: 4.7.0
  files:
    0000_20_dns_all.yaml:
    - apiVersion: config.openshift.io/v1
      kind: ClusterOperator
      metadata: {name: dns}
      status: {versions: [{name: operator, version: $VERSION}]}
- {version: 4.8.0, base: 4.7.0}
steps:
- {install: 4.7.0}
- {update: 4.8.0}
- {after: 3m, fault: {type: stale-cache, actor: node-pools, delay: 1m, for: 30m}}
- {fault: {type: lost-reply, actor: node-pools, kind: Node, percent: 30, for: 30m}}
- {after: 8m, fault: {type: not-upgradeable, operator: dns, for: 5m}}
- {patch: {object: MachineConfigPool/worker, with: {spec: {nodeSelector: {matchExpressions: [{}]}}}}}
- after: 35m
  patch: {object: MachineConfigPool/worker, with: {spec: {nodeSelector: {matchExpressions: null}}}}
floors: {"*": 0}

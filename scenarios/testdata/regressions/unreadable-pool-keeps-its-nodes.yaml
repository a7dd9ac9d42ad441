apiVersion: upsim/v1
kind: Scenario
name: unreadable-pool-keeps-its-nodes
description: A paused pool whose maxUnavailable is malformed does not lose its nodes to the workers' pool.
cluster:
  checkRules: true
  pools:
  - {name: master, nodes: 1}
  - {name: worker, nodes: 2}
  - {name: infra, nodes: 1, labels: {node-role.kubernetes.io/worker: ""}}
steps:
- {pause: infra}
- {patch: {object: MachineConfigPool/infra, with: {spec: {maxUnavailable: true}}}}
- {updateNodes: true}
- {after: 40m, patch: {object: MachineConfigPool/infra, with: {spec: {maxUnavailable: 1}}}}
- {unpause: infra}

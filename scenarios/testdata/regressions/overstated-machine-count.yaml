apiVersion: upsim/v1
kind: Scenario
name: overstated-machine-count
description: A pool whose status claims more nodes than it has is still held to its percentage of the real ones.
defects: [one-node-too-many]
cluster:
  pools:
  - {name: worker, nodes: 4, maxUnavailable: 50%}
steps:
- {fault: {type: api-error, actor: node-pools, kind: MachineConfigPool, verbs: [update-status], for: 5m}}
- {patch: {object: MachineConfigPool/worker, status: true, with: {status: {machineCount: 100}}}}
- {updateNodes: true}
expect:
  violations: [{invariant: pool-rules}]

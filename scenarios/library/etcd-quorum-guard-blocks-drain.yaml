apiVersion: upsim/v1
kind: Scenario
name: etcd-quorum-guard-blocks-drain
description: >-
  One of three etcd members is unhealthy, and so is the pod that guards it. The guards' budget keeps the quorum
  by refusing to let any other control-plane node be drained.
report: https://github.com/openshift-kni/install-scripts/issues/100
cluster:
  pools: [{name: master, nodes: 3}]
  objects:
  - &guard
    apiVersion: v1
    kind: Pod
    metadata: {name: etcd-guard-master-0, namespace: openshift-etcd, labels: {app: guard, member: master-0}}
    spec: {nodeName: master-0, containers: &containers [{name: guard, image: "example.com/guard:1"}]}
  - <<: *guard
    metadata: {name: etcd-guard-master-1, namespace: openshift-etcd, labels: {app: guard, member: master-1}}
    spec: {nodeName: master-1, containers: *containers}
  - <<: *guard
    metadata: {name: etcd-guard-master-2, namespace: openshift-etcd, labels: {app: guard, member: master-2}}
    spec: {nodeName: master-2, containers: *containers}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: etcd-guard-pdb, namespace: openshift-etcd}
    spec: {minAvailable: 2, selector: {matchLabels: {app: guard}}}
steps:
- fault: {type: never-ready-pod, labels: {member: master-2}}
- {after: 5m, updateNodes: true}
checks:
- {name: keeps-quorum, always: 'ready("PodDisruptionBudget/openshift-etcd/etcd-guard-pdb") >= 2'}
- {name: every-node-is-updated, atEnd: 'object("MachineConfigPool/master").status.updatedMachineCount == 3'}
variants:
- name: as-reported
  checks:
  - {name: first-node-stays-cordoned, atEnd: 'object("Node/master-0").spec.unschedulable'}
  expect:
    outcome: Stuck
    violations:
    - {invariant: every-node-is-updated}
    warnings: # While a fault is in force, a hang is only a warning.
    - invariant: update-finishes
      subject: Pod/openshift-etcd/etcd-guard-master-0
      says: would violate the pod's disruption budget
- name: fixed
  description: The member is repaired after half an hour, and the drain goes on.
  steps:
  - fault: {type: never-ready-pod, labels: {member: master-2}, for: 30m}
  - {after: 5m, updateNodes: true}

apiVersion: upsim/v1
kind: Scenario
name: karpenter-skips-node
description: >-
  A pod is annotated do-not-disrupt. Karpenter reports no failure, and never replaces its node.
report: https://karpenter.sh/docs/concepts/disruption/
cluster:
  nodes: karpenter
  pools: [{name: general, nodes: 3, labels: {karpenter.sh/nodepool: general}}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: ledger, namespace: bank}
    spec:
      replicas: 1
      selector: {matchLabels: {app: ledger}}
      template:
        metadata:
          labels: {app: ledger}
          annotations: {karpenter.sh/do-not-disrupt: "true"}
        spec:
          containers:
          - name: ledger
            image: "example.com/ledger:1"
steps:
- updateNodes: true
variants:
- name: as-reported
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: Deployment/bank/ledger, says: do-not-disrupt}
- name: fixed
  description: Two replicas and a budget protect the service in place of the annotation.
  cluster:
    objects:
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: ledger, namespace: bank}
      spec: {minAvailable: 1, selector: {matchLabels: {app: ledger}}}
  changes:
  - object: Deployment/bank/ledger
    patch: {spec: {replicas: 2, template: {metadata: {annotations: null}}}}

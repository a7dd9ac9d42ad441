apiVersion: upsim/v1
kind: Scenario
name: operator
description: The operator reboots three workers under a service that has a budget.
cluster:
  pools: [{name: worker, nodes: 3}]
  objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: nodeupgrades.example.com}
    spec:
      group: example.com
      scope: Cluster
      names: {plural: nodeupgrades, kind: NodeUpgrade}
      versions:
      - name: v1
        served: true
        storage: true
        subresources: {status: {}}
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec: {type: object, properties: {drainTimeout: {type: string}}}
              status: {type: object, properties: {node: {type: string}}}
  - {apiVersion: example.com/v1, kind: NodeUpgrade, metadata: {name: cluster}, spec: {drainTimeout: 3m}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: operator, namespace: node-upgrade}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: node-upgrade}
    rules:
    - {apiGroups: [example.com], resources: [nodeupgrades, nodeupgrades/status], verbs: [get, list, watch, update]}
    - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
    - {apiGroups: ["", apps], resources: [pods, daemonsets], verbs: [get, list]}
    - {apiGroups: [""], resources: [pods/eviction, events], verbs: [create, patch]}
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: node-upgrade}
    roleRef: {kind: ClusterRole, name: node-upgrade}
    subjects: [{kind: ServiceAccount, name: operator, namespace: node-upgrade}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 3
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: "web:1"}]
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web, namespace: shop}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
steps:
- updateNodes: true
variants:
- name: plain
- name: faults
  description: The operator's cache lags, its writes fail or lose their replies, and it restarts.
  steps:
  - updateNodes: true
  - fault: {type: stale-cache, actor: operator, delay: 5s, for: 10m}
  - fault: {type: api-error, actor: operator, percent: 10, for: 10m}
  - fault: {type: lost-reply, actor: operator, percent: 10, for: 10m}
  - {afterRequest: {actor: operator, kind: Node, count: 3}, atLatest: 10m, fault: {type: restart, actor: operator, for: 30s}}

apiVersion: upsim/v1
kind: Scenario
name: node-leaves-its-pool-when-targeted
description: A node leaves its pool in the instant in which it is targeted.
seed: 31327
cluster: {pools: [{name: infra, nodes: 1}, {name: edge, nodes: 1}], checkRules: true}
releases: [{version: 4.8.0}]
steps:
- {update: 4.8.0}
- afterRequest: {actor: node-pools}
  patch: {object: Node/infra-0, with: {metadata: {labels: {node-role.kubernetes.io/edge: ""}}}}
- {after: 1m, patch: {object: Node/infra-0, with: {metadata: {labels: {node-role.kubernetes.io/edge: null}}}}}
floors: {"*": 0}

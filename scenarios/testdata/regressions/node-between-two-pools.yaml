apiVersion: upsim/v1
kind: Scenario
name: node-between-two-pools
description: A node that two custom pools select counts against neither.
seed: 1
cluster: {pools: [{name: infra, nodes: 1}, {name: edge, nodes: 2}]}
releases: [{version: 4.7.1}]
steps:
- {update: 4.7.1}
- {after: 1m, fault: {type: api-conflict, for: 20s}}
- {patch: {object: Node/infra-0, with: {metadata: {labels: {node-role.kubernetes.io/edge: ""}}}}}
- after: 35m
  patch: {object: Node/infra-0, with: {metadata: {labels: {node-role.kubernetes.io/edge: null}}}}
floors: {"*": 0}

apiVersion: upsim/v1
kind: Scenario
name: udp-port-dropped
description: >-
  A Service gains a UDP port with the number of its TCP port. kubectl apply merges ports by their
  number, reports success, and keeps only one.
report: https://github.com/kubernetes/kubernetes/issues/59482
cluster: {nodes: none}
updater: {via: kubectl, namespace: mesh}
releases:
- version: 1.0.0
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: gossip}
    spec:
      replicas: 2
      selector: {matchLabels: {app: gossip}}
      template:
        metadata: {labels: {app: gossip}}
        spec:
          containers:
          - name: gossip
            image: "example.com/gossip:$VERSION"
  - apiVersion: v1
    kind: Service
    metadata: {name: gossip}
    spec:
      selector: {app: gossip}
      ports: [{name: tcp, port: 8301}]
- version: 1.1.0
  base: 1.0.0
  objects:
  - apiVersion: v1
    kind: Service
    metadata: {name: gossip}
    spec:
      selector: {app: gossip}
      ports: [{name: tcp, port: 8301}, {name: udp, port: 8301, protocol: UDP}]
steps:
- install: 1.0.0
- update: 1.1.0
variants:
- name: as-reported
  expect:
    violations:
    - {invariant: converges, subject: Service/mesh/gossip}
    - {invariant: service-targets, subject: Service/mesh/gossip}
- name: fixed
  description: Server-side apply merges ports by number and protocol.
  updater: {via: server-side}

apiVersion: upsim/v1
kind: Scenario
name: failed-node-is-not-away
description: A node whose agent failed on an earlier configuration still serves, and does not count against maxUnavailable.
seed: 15294
releases: [{version: 4.7.1}, {version: 4.8.0}]
steps:
- {update: 4.7.1}
- patch:
    object: Node/worker-1
    with: {metadata: {annotations: {machineconfiguration.openshift.io/state: Degraded}}}
- {after: 45m, update: 4.8.0}
- after: 10m
  patch:
    object: Node/worker-1
    with: {metadata: {annotations: {machineconfiguration.openshift.io/state: Done}}}
floors: {"*": 0}

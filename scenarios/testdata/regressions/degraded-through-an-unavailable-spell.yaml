apiVersion: upsim/v1
kind: Scenario
name: degraded-through-an-unavailable-spell
description: >-
  An operator that is degraded throughout is also unavailable for a while. When that ends, it is still a failure, and
  gets no second 40 minutes of grace.
releases:
- version: 4.7.0
  files:
    0000_50_storage_all.yaml:
    - {apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: storage}, status: {versions: [{name: operator, version: $VERSION}]}}
- version: 4.7.1
  base: 4.7.0
steps:
- install: 4.7.0
- fault: {type: degraded-operator, operator: storage, for: 80m}
- update: 4.7.1
- {after: 45m, fault: {type: unavailable-operator, operator: storage, for: 15m}}

apiVersion: upsim/v1
kind: Scenario
name: delays-add-up
description: Three faults each hold an operator for 100 minutes. The update is slow, and not stuck.
releases:
- version: 4.7.0
  files:
    0000_70_dns_all.yaml:
    - {apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: dns}, status: {versions: [{name: operator, version: $VERSION}]}}
- version: 4.7.1
  base: 4.7.0
steps:
- install: 4.7.0
- fault: &slow {type: slow-operator, operator: dns, delay: 100m, for: 15m}
- fault: *slow
- fault: *slow
- update: 4.7.1

apiVersion: upsim/v1
kind: Scenario
name: repair-to-a-default-while-refused
description: >-
  The release in force resets a field to its default, which a refused release happens to spell out. That is not a
  write for the refused update.
releases:
- version: 4.7.0
  files:
    0000_50_storage_all.yaml:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: storage, namespace: platform}
      spec:
        selector: {matchLabels: {app: storage}}
        template:
          metadata: {labels: {app: storage}}
          spec: {containers: [{name: operator, image: app:$VERSION}]}
    - {apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: storage}, status: {versions: [{name: operator, version: $VERSION}]}}
- version: 4.8.0
  base: 4.7.0
  changes:
  - {object: Deployment/platform/storage, patch: {spec: {replicas: 1}}}
steps:
- install: 4.7.0
- fault: {type: not-upgradeable, operator: storage, for: 30m}
- {after: 5m, update: 4.8.0}
- {after: 1m, patch: {object: Deployment/platform/storage, with: {spec: {replicas: 0}}}}
floors: {"*": 0}

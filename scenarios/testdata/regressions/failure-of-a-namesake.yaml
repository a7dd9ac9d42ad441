apiVersion: upsim/v1
kind: Scenario
name: failure-of-a-namesake
description: >-
  Status rightly reports a Job whose template cannot be changed. That does not blame the Deployment of the same name,
  which is only rolling out.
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
    - apiVersion: batch/v1
      kind: Job
      metadata: {name: storage, namespace: platform}
      spec: {template: {spec: {containers: [{name: task, image: task:$VERSION}], restartPolicy: Never}}}
- version: 4.7.1
  base: 4.7.0
steps:
- install: 4.7.0
- update: 4.7.1
expect:
  outcome: Stuck
  violations:
  - {invariant: update-finishes, subject: Job/platform/storage}

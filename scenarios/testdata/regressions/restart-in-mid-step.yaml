apiVersion: upsim/v1
kind: Scenario
name: restart-in-mid-step
description: The orchestrator is stopped by its own write, and still ends the step that it was in.
seed: 11053
cluster: {checkRules: true}
releases:
- version: 4.7.1
  objects:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: console, namespace: platform}}
  - {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: console, namespace: platform}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: console, namespace: platform}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: console-store, namespace: platform}
    spec:
      selector: {matchLabels: {app: console-store}}
      template:
        metadata: {labels: {app: console-store}}
        spec: {containers: [{name: main, image: app:$VERSION}]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: console, namespace: platform}
    spec:
      selector: {matchLabels: {app: console}}
      template: {metadata: {labels: {app: console}}, spec: {containers: [{name: operator, image: pinned:1}]}}
steps: [{update: 4.7.1}, {afterRequest: {count: 12}, fault: {type: restart, actor: cluster-version-operator}}]
floors: {"*": 0}

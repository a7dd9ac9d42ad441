apiVersion: upsim/v1
kind: Scenario
name: grace-begins-behind-a-failed-task
description: A degraded operator's grace begins when a pass comes to it, which a terminating DaemonSet can put off.
cluster: {nodes: none}
releases:
- version: 4.7.0
  files:
    0000_20_network_all.yaml:
    - apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: network, namespace: default}
      spec:
        selector: {matchLabels: {app: network}}
        template: {metadata: {labels: {app: network}}, spec: {containers: [{name: main, image: "network:1"}]}}
    0000_50_storage_all.yaml:
    - {apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: storage}, status: {versions: [{name: operator, version: $VERSION}]}}
- {version: 4.7.1, base: 4.7.0}
steps:
- {install: 4.7.0}
- {patch: {object: DaemonSet/default/network, with: {metadata: {finalizers: [example.com/backup]}}}}
- {delete: DaemonSet/default/network}
- {fault: {type: degraded-operator, operator: storage, for: 70m}}
- {update: 4.7.1}
- {after: 45m, patch: {object: DaemonSet/default/network, with: {metadata: {finalizers: null}}}}
floors: {"*": 0}

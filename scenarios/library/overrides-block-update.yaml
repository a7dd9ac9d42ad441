apiVersion: upsim/v1
kind: Scenario
name: overrides-block-update
description: >-
  An administrator has taken the network operator out of the orchestrator's hands, and asks for a patch
  update. It must be refused: once started, it waits for ever for that operator.
report: https://bugzilla.redhat.com/show_bug.cgi?id=1822844
releases:
- version: 4.4.0
  files:
    0000_20_etcd_operator.yaml:
    - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-etcd}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: etcd-operator, namespace: openshift-etcd}
      spec:
        selector: {matchLabels: {app: etcd-operator}}
        template:
          metadata: {labels: {app: etcd-operator}}
          spec: {containers: [{name: operator, image: "example.com/etcd:$VERSION"}]}
    - apiVersion: config.openshift.io/v1
      kind: ClusterOperator
      metadata: {name: etcd}
      status: {versions: [{name: operator, version: $VERSION}]}
    0000_70_network_operator.yaml:
    - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-network}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: network-operator, namespace: openshift-network}
      spec:
        selector: {matchLabels: {app: network-operator}}
        template:
          metadata: {labels: {app: network-operator}}
          spec: {containers: [{name: operator, image: "example.com/network:$VERSION"}]}
    - apiVersion: config.openshift.io/v1
      kind: ClusterOperator
      metadata: {name: network}
      status: {versions: [{name: operator, version: $VERSION}]}
- {version: 4.4.1, base: 4.4.0}
- {version: 4.5.0, base: 4.4.0}
steps:
- &install {install: 4.4.0}
- &override
  overrides:
  - {group: apps/v1, kind: Deployment, namespace: openshift-network, name: network-operator, unmanaged: true}
- &patch-update {after: 5m, update: 4.4.1}
variants:
- name: as-reported
  defects: [overrides-allow-patch]
  checks: &hangs-part-way
  - name: hangs-part-way
    atEnd: >-
      object("ClusterOperator/etcd").status.versions[0].version == "4.4.1" &&
      condition("ClusterVersion/version", "Progressing").message.contains("waiting on network")
  expect:
    outcome: Stuck
    violations:
    - {invariant: blocked-never-starts, subject: ClusterVersion/version}
    - {invariant: update-finishes, subject: ClusterOperator/network, says: unmanaged}
- name: fixed
  description: Any unmanaged override blocks every update.
  checks:
  - name: nothing-written
    always: >-
      object("ClusterVersion/version").status.history.map(h, h.version) == ["4.4.0"] &&
      list("Deployment").map(d, d.spec.template.spec.containers[0].image.endsWith(":4.4.0")) == [true, true]
  - name: says-why
    atEnd: condition("ClusterVersion/version", "ReleaseAccepted").message.contains("ClusterVersionOverridesSet")
  expect: {outcome: Blocked}
- name: override-removed
  description: The update that was refused goes ahead when the override is removed.
  steps:
  - *install
  - *override
  - *patch-update
  - {when: 'condition("ClusterVersion/version", "ReleaseAccepted").status == "False"', after: 20m, overrides: []}
- name: not-upgradeable-blocks-minor
  description: An operator that reports Upgradeable=False blocks a minor update.
  steps:
  - *install
  - &not-upgradeable
    fault: {type: not-upgradeable, operator: etcd, reason: BackupNeeded, message: take a backup first}
  - {after: 5m, update: 4.5.0}
  checks:
  - name: says-why
    atEnd: condition("ClusterVersion/version", "ReleaseAccepted").message.contains("take a backup first")
  expect: {outcome: Blocked}
- name: not-upgradeable-allows-patch
  description: It does not block a patch update.
  steps: [*install, *not-upgradeable, *patch-update]
- name: forced
  description: Force overrules the operator, and the history keeps what was overruled.
  steps: [*install, *not-upgradeable, {after: 5m, update: 4.5.0, force: true}]
  checks:
  - name: force-is-recorded
    atEnd: >-
      object("ClusterVersion/version").status.history[0].acceptedRisks.matches("(?s)^Forced through.*take a backup first")

apiVersion: upsim/v1
kind: Scenario
name: webhook-blocks-own-pods
description: >-
  A webhook that fails closed must admit every pod, its own too. Once a drain evicts its only replica, no
  pod can be made again.
report: https://github.com/confidential-containers/cloud-api-adaptor/issues/305
cluster:
  pools: [{name: worker, nodes: 2}]
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 1
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: "example.com/web:1"}]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: gate, namespace: policy}
    spec:
      replicas: 1
      selector: {matchLabels: {app: gate}}
      template:
        metadata: {labels: {app: gate}}
        spec: {containers: [{name: gate, image: "example.com/gate:1"}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: gate, namespace: policy}
    spec: {selector: {app: gate}, ports: [{port: 443, targetPort: 8443}]}
steps:
- apply:
  - &configuration
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: gate}
    webhooks:
    - &webhook
      name: gate.example.com
      clientConfig: {service: {name: gate, namespace: policy}}
      rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
      failurePolicy: Fail
      sideEffects: None
      admissionReviewVersions: [v1]
- updateNodes: true
variants:
- name: as-reported
  expect:
    violations:
    - {invariant: recovers, subject: Deployment/policy/gate, says: no endpoints available for service "gate"}
    - {invariant: recovers, subject: Deployment/shop/web, says: failed calling webhook "gate.example.com"}
- name: fixed
  description: The webhook leaves its own namespace alone.
  steps:
  - apply:
    - <<: *configuration
      webhooks:
      - <<: *webhook
        namespaceSelector:
          matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [policy]}]
  - updateNodes: true

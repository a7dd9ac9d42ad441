apiVersion: upsim/v1
kind: Scenario
name: operator-behind-a-failed-deployment
description: An operator's 40 minutes begin only when the Deployments before it no longer hold the update.
seed: 60125
releases:
- version: 4.7.0
  files:
    0000_50_ingress_all.yaml:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: ingress, namespace: platform}
      spec:
        selector: {matchLabels: {app: ingress}}
        template:
          metadata: {labels: {app: ingress}}
          spec: {containers: [{name: agent, image: app:$VERSION}]}
- version: 5.0.0
  files:
    0000_50_ingress_all.yaml:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: ingress, namespace: platform}
      spec:
        selector: {matchLabels: {app: ingress}}
        template:
          metadata: {labels: {app: ingress}}
          spec: {containers: [{name: agent, image: app:$VERSION}]}
    0000_90_service-ca_all.yaml:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: service-ca, namespace: platform}
      spec:
        selector: {matchLabels: {app: service-ca}}
        template:
          metadata: {labels: {app: service-ca}}
          spec: {containers: [{name: agent, image: app:$VERSION}]}
    - apiVersion: config.openshift.io/v1
      kind: ClusterOperator
      metadata: {name: service-ca}
      status: {versions: [{name: operator}]}
steps:
- {install: 4.7.0}
- {update: 5.0.0}
- {fault: {type: never-ready-pod, for: 1h10m}}
- {patch: {object: Deployment/platform/ingress, with: {metadata: {finalizers: [example.com/backup]}}}}
- {delete: Deployment/platform/ingress}
- {after: 35m, patch: {object: Deployment/platform/ingress, with: {metadata: {finalizers: null}}}}
floors: {"*": 0}

apiVersion: upsim/v1
kind: Scenario
name: force-taken-back
description: A request that is no longer forced may be refused.
seed: 38480
releases:
- version: 4.7.0
  files:
    0000_10_retired_all.yaml:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: retired, finalizers: [example.com/backup], namespace: platform}
- version: 4.8.0
  files:
    0000_10_retired_all.yaml:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: retired, annotations: {release.openshift.io/delete: "true"}, namespace: platform}
- {version: 4.9.0}
steps:
- {install: 4.7.0}
- {update: 4.8.0}
- {afterRequest: {count: 2}, update: 4.9.0, force: true}
- {patch: {object: ClusterVersion/version, with: {spec: {desiredUpdate: {version: 4.7.98}}}}}
- {after: 35m, update: 4.9.0}
- {after: 10m, apply: [{apiVersion: v1, kind: ConfigMap, metadata: {name: retired, namespace: platform}}]}
floors: {"*": 0}

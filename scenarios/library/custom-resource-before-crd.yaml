apiVersion: upsim/v1
kind: Scenario
name: custom-resource-before-crd
description: >-
  A release has an object at an earlier run level than the definition of its kind. The update never gets
  past the object.
report: https://github.com/openshift/cluster-config-operator/pull/244
cluster:
  pools: [{name: worker, nodes: 1}]
  nodes: none
releases:
- version: 1.0.0
  files:
    0000_00_shop_namespace.yaml:
    - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
- version: 1.1.0
  base: 1.0.0
  files:
    0000_05_shop_catalog.yaml: &catalog
    - {apiVersion: example.com/v1, kind: Catalog, metadata: {name: main, namespace: shop}, spec: {currency: EUR}}
    0000_10_shop_crd.yaml:
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: catalogs.example.com}
      spec:
        group: example.com
        names: {kind: Catalog, plural: catalogs}
        scope: Namespaced
        versions:
        - name: v1
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
steps:
- install: 1.0.0
- update: 1.1.0
variants:
- name: as-reported
  checks:
  - {name: never-reaches-the-crd, always: '!exists("CustomResourceDefinition/catalogs.example.com")'}
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: Catalog/shop/main, says: no matches for kind "Catalog"}
- name: fixed
  description: The object moves to a run level after its definition.
  releases:
  - version: 1.1.0
    files: {0000_05_shop_catalog.yaml: [], 0000_15_shop_catalog.yaml: *catalog}
  checks:
  - {name: object-is-made, atEnd: 'exists("Catalog/shop/main")'}

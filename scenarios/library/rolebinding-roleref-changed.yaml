apiVersion: upsim/v1
kind: Scenario
name: rolebinding-roleref-changed
description: >-
  A release points a RoleBinding at another role. That field cannot change, so every retry is refused.
report: https://github.com/cryostatio/cryostat-operator/issues/570
cluster:
  pools: [{name: worker, nodes: 1}]
  nodes: none
releases:
- version: 1.0.0
  files:
    0000_00_shop_namespace.yaml:
    - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
    0000_50_shop_rbac.yaml:
    - &binding
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: web, namespace: shop}
      subjects: [{kind: ServiceAccount, name: default, namespace: shop}]
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
- {version: 1.1.0, base: 1.0.0}
steps:
- install: 1.0.0
- update: 1.1.0
variants:
- name: as-reported
  releases:
  - version: 1.1.0
    changes:
    - {object: RoleBinding/shop/web, patch: {roleRef: {name: edit}}}
  checks:
  - {name: old-grant-stays, always: 'object("RoleBinding/shop/web").roleRef.name == "view"'}
  expect:
    outcome: Stuck
    violations:
    - {invariant: update-finishes, subject: RoleBinding/shop/web, says: cannot change roleRef}
- name: fixed
  description: The new binding has a new name, and the release deletes the old one.
  releases:
  - version: 1.1.0
    files:
      0000_50_shop_rbac.yaml:
      - <<: *binding
        metadata: {name: web-edit, namespace: shop}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
      - <<: *binding
        metadata: {name: web, namespace: shop, annotations: {release.openshift.io/delete: "true"}}
  checks:
  - name: only-the-new-grant
    atEnd: list("RoleBinding", "shop").map(b, b.roleRef.name) == ["edit"]

# Every value that begins with hunter must stay out of the report.
apiVersion: upsim/v1
kind: Scenario
name: private
cluster:
  objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: keys, namespace: shop, annotations: {copy: hunter-annotation}}
    stringData: {key: hunter-old-secret}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {TOKEN: hunter-old-setting}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      namespace: shop
      annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter-old-applied}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: web, image: web, env: [{name: TOKEN, value: hunter-old-variable}], envFrom: [{configMapRef: {name: settings}}]}
steps:
- updateNodes: true
- after: 1m
  patch: {object: Secret/shop/keys, with: {stringData: {key: hunter-new-secret}}}
- patch: {object: ConfigMap/shop/settings, with: {data: {TOKEN: hunter-new-setting}}}
- patch:
    object: Deployment/shop/web
    with:
      metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter-new-applied}}
      spec: {template: {spec: {containers: [{name: web, image: web2, env: [{name: TOKEN, value: hunter-new-variable}]}]}}}

apiVersion: v1
kind: Namespace
metadata: {name: machine-config}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: machine-config-operator, namespace: machine-config}
spec:
  replicas: 2
  selector: {matchLabels: {app: machine-config-operator}}
  template:
    metadata: {labels: {app: machine-config-operator}}
    spec:
      nodeSelector: {node-role.kubernetes.io/master: ""}
      tolerations: [{key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: machine-config-operator}}}
      containers:
      - name: operator
        image: example.com/machine-config-operator:1.0.0

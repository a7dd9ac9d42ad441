apiVersion: v1
kind: Namespace
metadata: {name: network}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: network-operator, namespace: network}
spec:
  replicas: 2
  selector: {matchLabels: {app: network-operator}}
  template:
    metadata: {labels: {app: network-operator}}
    spec:
      nodeSelector: {node-role.kubernetes.io/master: ""}
      tolerations: [{key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: network-operator}}}
      containers:
      - name: operator
        image: example.com/network-operator:1.1.0

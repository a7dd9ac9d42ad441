apiVersion: v1
kind: Namespace
metadata: {name: autoscaler}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: autoscaler-operator, namespace: autoscaler}
spec:
  replicas: 2
  selector: {matchLabels: {app: autoscaler-operator}}
  template:
    metadata: {labels: {app: autoscaler-operator}}
    spec:
      nodeSelector: {node-role.kubernetes.io/master: ""}
      tolerations: [{key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: autoscaler-operator}}}
      containers:
      - name: operator
        image: example.com/autoscaler-operator:1.1.0
      # In 1.0.0 the port named metrics was the operator's own, 8080.
      - name: proxy
        image: example.com/proxy:1.1.0
        ports: [{name: metrics, containerPort: 9192}]
---
apiVersion: v1
kind: Service
metadata: {name: autoscaler-operator, namespace: autoscaler}
spec:
  selector: {app: autoscaler-operator}
  ports: [{name: metrics, port: 9192, targetPort: metrics}]

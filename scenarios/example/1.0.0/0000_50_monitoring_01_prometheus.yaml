apiVersion: v1
kind: Namespace
metadata: {name: monitoring}
---
# Required anti-affinity keeps the pair on two nodes. The budget keeps drains
# from taking both at once.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: prometheus, namespace: monitoring}
spec:
  replicas: 2
  serviceName: prometheus
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: prometheus}}
  template:
    metadata: {labels: {app: prometheus}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: prometheus}}}
      containers:
      - name: prometheus
        image: example.com/prometheus:1.0.0
        volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: prometheus, namespace: monitoring}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: prometheus}}

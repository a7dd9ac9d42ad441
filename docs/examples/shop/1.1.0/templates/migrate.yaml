apiVersion: v1
kind: ServiceAccount
metadata:
  name: migrate
  {{- if .Values.accountFirst }}
  annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-weight: "-1"}
  {{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: pre-upgrade}
spec:
  template:
    spec:
      serviceAccountName: migrate
      restartPolicy: Never
      containers:
      - name: migrate
        image: example.com/web:{{ .Chart.Version }}

#!/bin/sh
# Updates each worker in turn with kubectl, and then rolls out a new Prometheus.
#
#   upsim serve cluster.yaml --variant unprotected --speed 100 -- ./update-nodes.sh
set -eu

nodes=$(kubectl get nodes --selector node-role.kubernetes.io/worker --output name)
for node in $nodes; do
	kubectl drain "$node" --ignore-daemonsets --timeout 10m
	kubectl annotate "$node" upsim/reboot=now
	# The annotation goes when the node is back. An empty value cannot be waited for.
	while left=$(kubectl get "$node" --output 'jsonpath={.metadata.annotations.upsim/reboot}') && [ -n "$left" ]; do
		sleep 1
	done
	kubectl uncordon "$node"
done

kubectl apply --server-side --force-conflicts --filename - <<'END'
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: prometheus, namespace: monitoring}
spec:
  template:
    spec:
      containers: [{name: prometheus, image: example.com/prometheus:3.1}]
END
kubectl rollout status statefulset/prometheus --namespace monitoring --timeout 10m

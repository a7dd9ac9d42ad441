# The next run level waits until the operator reports this version.
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata: {name: autoscaler}
status:
  versions: [{name: operator, version: 1.0.0}]

# The operator of this name drains and reboots the nodes.
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata: {name: machine-config}
status:
  versions: [{name: operator, version: 1.1.0}]

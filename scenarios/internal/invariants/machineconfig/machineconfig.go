// Package machineconfig reads a node's update from its annotations, for the checks of
// OpenShift's pools. The orchestrator has its own reading, so that they share no mistake.
package machineconfig

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/orchestrator/api"
)

const prefix = "machineconfiguration.openshift.io/"

// The annotations of a node's update.
const (
	CurrentConfig = prefix + "currentConfig"
	DesiredConfig = prefix + "desiredConfig"
	State         = prefix + "state"
	Reason        = prefix + "reason"
	DesiredDrain  = prefix + "desiredDrain"
	AppliedDrain  = prefix + "lastAppliedDrain"
)

// Updating reports whether a node is to run another configuration than it does.
func Updating(node *corev1.Node) bool {
	return node.Annotations[DesiredConfig] != "" && node.Annotations[DesiredConfig] != node.Annotations[CurrentConfig]
}

// Degraded reports whether a node's agent has failed, so that the node goes on serving as it is.
func Degraded(node *corev1.Node) bool {
	return node.Annotations[State] == "Degraded" || node.Annotations[State] == "Unreconcilable"
}

// Owner chooses among the pools that select a node: the control plane's has the first claim, and the
// workers' the last. A node that two others select is shared, and has no owner.
func Owner(pools []string) (owner string, shared bool) {
	customs := 0
	for _, name := range pools {
		if name != api.MasterPool && name != api.WorkerPool {
			customs++
		}
		if owner == "" || owner == api.WorkerPool || name == api.MasterPool {
			owner = name
		}
	}
	if customs > 1 {
		return "", true
	}
	return owner, false
}

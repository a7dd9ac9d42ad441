package machines

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/internal/karpenter"
)

// The annotations that name a node's Machine, and the MachineSet of that.
const (
	clusterAPIMachine = "cluster.x-k8s.io/machine"
	clusterAPIOwner   = "cluster.x-k8s.io/owner-name"
	openShiftMachine  = "machine.openshift.io/machine"
)

// groupLabels name a node's group on the usual clouds and installers.
var groupLabels = []string{
	"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name", "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool",
	"agentpool", karpenter.PoolLabel, "kops.k8s.io/instancegroup", "doks.digitalocean.com/node-pool", "hypershift.openshift.io/nodePool",
}

// GroupNames returns the names that a node's labels give its group, best first.
func GroupNames(node *corev1.Node) []string {
	var names []string
	for _, label := range groupLabels {
		names = append(names, node.Labels[label])
	}
	for _, label := range slices.Sorted(maps.Keys(node.Labels)) {
		if role, isRole := strings.CutPrefix(label, RolePrefix); isRole && role != "worker" && role != "node" {
			names = append(names, role)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Group is the name of the group that a node's provider has it in.
func Group(node *corev1.Node) string {
	names := []string{node.Labels[karpenter.PoolLabel], node.Annotations[clusterAPIOwner]}
	if ControlPlane(node) {
		names = append(names, node.Labels["kops.k8s.io/instancegroup"], controlPlanePool)
	}
	names = slices.Concat(names, GroupNames(node), []string{"worker"})
	return names[slices.IndexFunc(names, func(name string) bool { return name != "" })]
}

// MachineName is the name of the Machine behind a node, or else the node's own.
func MachineName(node *corev1.Node) string {
	for _, annotation := range []string{clusterAPIMachine, openShiftMachine} {
		if name := node.Annotations[annotation]; name != "" {
			return name[strings.LastIndex(name, "/")+1:]
		}
	}
	return node.Name
}

// DNSName makes a group's name one that an object can have.
func DNSName(name string) string {
	return strings.Trim(strings.ToLower(strings.NewReplacer("_", "-", ".", "-").Replace(name)), "-")
}

package format

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// The ways to update nodes that are not OpenShift's.
const (
	// DetectNodes gives each pool the way that its nodes' labels show, and else reboots.
	DetectNodes NodeUpdate = "detect"

	KubectlNodes      NodeUpdate = "kubectl"
	EKSNodes          NodeUpdate = "eks"
	EKSMinimalNodes   NodeUpdate = "eks-minimal"
	GKENodes          NodeUpdate = "gke"
	GKEBlueGreenNodes NodeUpdate = "gke-blue-green"
	AKSNodes          NodeUpdate = "aks"
	KarpenterNodes    NodeUpdate = "karpenter"
	ClusterAPINodes   NodeUpdate = "cluster-api"
	KOpsNodes         NodeUpdate = "kops"
)

// NodeUpdates lists the ways to update nodes.
func NodeUpdates() []NodeUpdate {
	return []NodeUpdate{
		RebootNodes, ReplaceNodes, LeaveNodes, KubectlNodes, EKSNodes, EKSMinimalNodes, GKENodes, GKEBlueGreenNodes,
		AKSNodes, KarpenterNodes, ClusterAPINodes, KOpsNodes, DetectNodes,
	}
}

// NodePool says how one pool of nodes was updated.
type NodePool struct {
	Name         string     `json:"name"`
	Strategy     NodeUpdate `json:"strategy"`
	Nodes        int        `json:"nodes"`
	ControlPlane bool       `json:"controlPlane,omitempty"`
	// MaxSurge and MaxUnavailable are numbers of nodes.
	MaxSurge       int `json:"maxSurge"`
	MaxUnavailable int `json:"maxUnavailable"`
	// Settings has those and the strategy's other settings, in words.
	Settings string `json:"settings"`
}

func (v *validator) nodes(field string, cluster Cluster) {
	if cluster.Nodes != "" {
		v.require(slices.Contains(NodeUpdates(), cluster.Nodes), field+".nodes", fmt.Sprintf("must be one of %v", NodeUpdates()))
	}
	v.pace(field, cluster.MaxSurge, cluster.MaxUnavailable)
	v.kubernetes(field+".kubernetes", cluster.Kubernetes)
}

// pace lets one of the two be zero, if the other is given and is not.
func (v *validator) pace(field string, surge, unavailable *intstr.IntOrString) {
	count := func(value *intstr.IntOrString) int {
		count, err := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, intstr.FromInt32(0)), 100, false)
		if err != nil {
			return -1
		}
		return count
	}
	v.require(count(surge) >= 0, field+".maxSurge", "must be a number from 0, or a percentage such as 10%")
	v.require(unavailable == nil || count(unavailable) >= 1 || count(unavailable) == 0 && count(surge) >= 1,
		field+".maxUnavailable", "must be a number from 1, or a percentage such as 10%, or 0 beside a maxSurge")
}

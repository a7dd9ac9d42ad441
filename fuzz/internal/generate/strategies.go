package generate

import (
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/upsim/upsim/internal/karpenter"
	"github.com/upsim/upsim/scenarios"
)

// Strategies are the ways to update nodes that are not OpenShift's.
var Strategies = []scenarios.NodeUpdate{
	scenarios.KubectlNodes, scenarios.EKSNodes, scenarios.EKSMinimalNodes, scenarios.GKENodes, scenarios.GKEBlueGreenNodes,
	scenarios.AKSNodes, scenarios.KarpenterNodes, scenarios.ClusterAPINodes, scenarios.KOpsNodes,
}

// NodeUpgrade draws the upgrade of a pool by one of some strategies. Pods keep their
// usual timings and faults are brief, since these tools have deadlines that slow pods may rightly miss.
func NodeUpgrade(t *rapid.T, strategies ...scenarios.NodeUpdate) *scenarios.Scenario {
	s := source{t: t}
	workers := scenarios.Pool{Name: "worker", Nodes: pick(s, 3, 3, 4, 6, 12), Zones: pick(s, nil, []string{"a"}, []string{"a", "b"})}
	cluster := topology{milliCPU: 4000, hosts: nodeNames(workers)}
	cluster.Nodes, cluster.RetryAfterFaults = pick(s, strategies...), true
	switch cluster.Nodes {
	case scenarios.KarpenterNodes:
		workers.Labels = map[string]string{karpenter.PoolLabel: workers.Name}
	case scenarios.GKENodes, scenarios.AKSNodes, scenarios.ClusterAPINodes, scenarios.KOpsNodes:
		workers.MaxSurge = pick(s, nil, new(intstr.FromInt32(2)))
	default:
		workers.MaxUnavailable = pick(s, nil, new(intstr.FromInt32(2)))
	}
	if cluster.Pools = []scenarios.Pool{workers}; s.half() {
		cluster.Pools = append(cluster.Pools, scenarios.Pool{Name: "master", Nodes: 3})
	}
	scenario := &scenarios.Scenario{
		Name: "generated", Seed: s.seed(), Cluster: cluster.Cluster, Steps: []scenarios.Step{{UpdateNodes: true}}, Floors: map[string]int{"*": 0},
	}
	all := []workload{s.unprotected(cluster)}
	// With every node cordoned and none added, a budget may rightly stop the first drain.
	if cluster.Nodes != scenarios.EKSMinimalNodes {
		cluster.Nodes = scenarios.ReplaceNodes // which has no local volumes
		all = append(some(s, s.prometheus(cluster), s.protectedDeployment(cluster)), all[:s.between(0, 1)]...)
	}
	for _, w := range all {
		scenario.Cluster.Objects = append(scenario.Cluster.Objects, w.objects...)
		scenario.Floors[w.subject()] = w.floor
	}
	for range pick(s, 0, 1, 2) {
		scenario.Steps = append(scenario.Steps, s.briefFault("node-pools", "node-never-joins", "no-capacity"))
	}
	return scenario
}

// briefFault draws one that is over within two minutes, and half the time aims it at an actor.
func (s source) briefFault(actor string, more ...scenarios.FaultType) scenarios.Step {
	fault := &scenarios.Fault{For: s.seconds(5, 30, 120)}
	switch fault.Type = pick(s, append([]scenarios.FaultType{scenarios.Restart, scenarios.APIError, scenarios.APIConflict, scenarios.LostReply, scenarios.APIOutage}, more...)...); fault.Type {
	case scenarios.Restart:
		fault.Actor = pick(s, actor, actor, "scheduler", "deployment-controller")
	case scenarios.APIError, scenarios.APIConflict, scenarios.LostReply:
		fault.Actor, fault.Percent = pick(s, actor, ""), pick(s, 0, 30)
	}
	if s.half() {
		return scenarios.Step{Fault: fault, After: s.seconds(0, 1, 20, 200, 600)}
	}
	return scenarios.Step{Fault: fault, AfterRequest: &scenarios.RequestMatch{Actor: actor, Count: s.between(1, 10)}, AtLatest: s.minutes(10)}
}

package faults

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// The faults of new machines. A zone that has no capacity says so at once, and
// an autoscaler can then turn to another.
var (
	NodeNeverJoins = define("node-never-joins", record{fields: []string{"zone"}, inject: holdMachines(false), reaches: reachesCapacity})
	NoCapacity     = define("no-capacity", record{fields: []string{"zone"}, inject: holdMachines(true), reaches: reachesCapacity})
)

func holdMachines(refuses bool) func(Targets, Fault) (func(), error) {
	return func(t Targets, f Fault) (func(), error) { return t.HoldMachines(f.Zone, refuses) }
}

func reachesCapacity(_ Fault, scope Scope) bool {
	return slices.ContainsFunc(scope.Pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
}

package scenarios_test

import (
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// This replays a reported bug, and then its fix.
func ExampleBuiltin() {
	scenario, err := scenarios.Builtin("prometheus-outage")
	if err != nil {
		log.Fatal(err)
	}
	for _, variant := range []string{"as-reported", "fixed"} {
		result, err := scenarios.Run(scenario, scenarios.Options{Variant: variant})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(variant, result.Outcome)
		for _, violation := range result.Violations {
			fmt.Println(" ", violation.Invariant, violation.Subject)
		}
	}
	// Output:
	// as-reported Completed
	//   available StatefulSet/openshift-monitoring/prometheus-k8s
	// fixed Completed
}

// This updates the default cluster from one release payload to another.
func ExampleRun() {
	result, err := scenarios.Run(&scenarios.Scenario{
		Releases: []scenarios.Release{{Path: "example/1.0.0"}, {Path: "example/1.1.0"}},
		Steps:    []scenarios.Step{{Install: "example/1.0.0"}, {Update: "example/1.1.0"}},
	}, scenarios.Options{Seed: 7})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict, "with", result.Nodes.Rebooted, "nodes rebooted")
	// Output: Passed with 6 nodes rebooted
}

// An invariant of one's own watches the cluster, and says what it checked.
func ExampleOptions_invariants() {
	oneAtATime := invariant.Invariant{Name: "one-node-at-a-time", Start: func(judge invariant.Judge) {
		cordoned := map[string]bool{}
		kube.Nodes.Watch(judge.View(), func(old, node *corev1.Node) {
			if old == nil || node == nil || old.Spec.Unschedulable == node.Spec.Unschedulable {
				return
			}
			judge.Checked("Node/" + node.Name)
			if !node.Spec.Unschedulable {
				delete(cordoned, node.Name)
			} else if cordoned[node.Name] = true; len(cordoned) > 1 {
				judge.Violate("Node/"+node.Name, "was cordoned while another node was", "Pause one pool until the other is done.")
			}
		})
	}}
	for _, paused := range []bool{false, true} {
		result, err := scenarios.Run(&scenarios.Scenario{
			Cluster: scenarios.Cluster{Pools: []scenarios.Pool{{Name: "master", Nodes: 3}, {Name: "worker", Nodes: 3, Paused: paused}}},
			Steps:   []scenarios.Step{{UpdateNodes: true}},
		}, scenarios.Options{Invariants: []invariant.Invariant{oneAtATime}})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Verdict, "on", result.Checked[oneAtATime.Name], "nodes")
	}
	// Output:
	// Failed on 6 nodes
	// Passed on 3 nodes
}

func ExampleParse() {
	_, err := scenarios.Parse("crash.yaml", []byte(`apiVersion: upsim/v1
kind: Scenario
steps:
- updateNodes: true
- fault: {type: node-crash, nod: worker-1}
`))
	fmt.Println(err)
	// Output: crash.yaml:5: steps[1].fault.nod: unknown field; did you mean "node"?
}

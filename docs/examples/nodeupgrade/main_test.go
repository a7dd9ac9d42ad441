package main

import (
	"testing"

	"github.com/upsim/upsim/scenarios"
)

func TestTheBugNeedsAFault(t *testing.T) {
	result := must(scenarios.Run(must(scenarios.Load("scenario.yaml")), forgetful))
	if !result.AsExpected || result.Nodes.Rebooted != 3 {
		t.Fatalf("with no fault, got %v and %+v", result.Surprises, result.Nodes)
	}
}

func TestTheFuzzerFindsAndShrinksTheBug(t *testing.T) {
	smallest := must(hunt(must(scenarios.Load("scenario.yaml")), forgetful, 500))
	if smallest == nil {
		t.Fatal("the bug was not found")
	}
	steps, cluster := smallest.Steps, smallest.Cluster
	last := steps[len(steps)-1].Fault
	if len(steps) > 3 || last == nil || last.Type != scenarios.Restart || last.Actor != "node-upgrader" || len(cluster.Objects) > 0 || cluster.Pools[0].Nodes != 1 {
		t.Fatalf("want one bare node, the update and a restart, got\n%s", must(smallest.Marshal()))
	}
	if must(scenarios.Run(smallest, forgetful)).AsExpected {
		t.Error("the smallest scenario no longer fails")
	}
	if result := must(scenarios.Run(smallest, careful)); !result.AsExpected {
		t.Errorf("the corrected Reconciler fails it too: %v", result.Surprises)
	}
}

func TestTheCorrectedReconcilerPasses(t *testing.T) {
	if smallest := must(hunt(must(scenarios.Load("scenario.yaml")), careful, 40)); smallest != nil {
		t.Fatalf("it fails\n%s", must(smallest.Marshal()))
	}
}

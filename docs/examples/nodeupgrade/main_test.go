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
	smallest := must(hunt(must(scenarios.Load("scenario.yaml")), forgetful))
	if smallest == nil {
		t.Fatal("the bug was not found")
	}
	steps := smallest.Steps
	if len(steps) != 2 || steps[1].Fault == nil || steps[1].Fault.Type != scenarios.Restart || steps[1].Fault.Actor != "node-upgrader" {
		t.Fatalf("want the update and one restart, got\n%s", must(smallest.Marshal()))
	}
	if must(scenarios.Run(smallest, forgetful)).AsExpected {
		t.Error("the smallest scenario no longer fails")
	}
	if result := must(scenarios.Run(smallest, careful)); !result.AsExpected {
		t.Errorf("the corrected Reconciler fails it too: %v", result.Surprises)
	}
}

func TestTheCorrectedReconcilerPasses(t *testing.T) {
	if smallest := must(hunt(must(scenarios.Load("scenario.yaml")), careful)); smallest != nil {
		t.Fatalf("it fails\n%s", must(smallest.Marshal()))
	}
}

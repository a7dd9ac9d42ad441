package fuzz_test

import (
	"fmt"
	"log"

	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/scenarios"
)

// In a test, draw with rapid.Check. Outside one, Example takes a seed.
func ExampleScenarios() {
	scenario := fuzz.Scenarios().Example(1)
	result, err := scenarios.Run(scenario, scenarios.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome, fuzz.Failures(scenario, result))
	// Output: Completed []
}

func ExampleVariations() {
	base := &scenarios.Scenario{Steps: []scenarios.Step{{UpdateNodes: true}}}
	for seed := range 3 {
		result, err := scenarios.Run(fuzz.Variations(base).Example(seed), scenarios.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Outcome, result.Nodes.Rebooted)
	}
	// Output:
	// Completed 6
	// Completed 6
	// Completed 6
}

func ExampleShrink() {
	scenario := &scenarios.Scenario{
		Defects: []string{"no-uncordon"},
		Steps:   []scenarios.Step{{Pause: "worker"}, {UpdateNodes: true}, {Unpause: "worker"}},
	}
	shrunk, err := fuzz.Shrink(scenario, scenarios.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(shrunk.Steps), shrunk.Steps[0].UpdateNodes, shrunk.Defects)
	// Output: 1 true [no-uncordon]
}

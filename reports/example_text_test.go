package reports_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
)

func ExampleResults_WriteText() {
	scenario, err := scenarios.Builtin("pdb-allows-no-disruption")
	if err != nil {
		log.Fatal(err)
	}
	var results reports.Results
	for _, variant := range scenario.VariantNames() {
		run, err := scenarios.Run(scenario, scenarios.Options{Variant: variant})
		if err != nil {
			log.Fatal(err)
		}
		results.Runs = append(results.Runs, run)
	}

	var text strings.Builder
	if err := results.WriteText(&text, reports.TextOptions{}); err != nil {
		log.Fatal(err)
	}
	headline, _, _ := strings.Cut(text.String(), "\n")
	fmt.Println(headline)
	// Output: Passed  2 of 2 variants of pdb-allows-no-disruption went as expected, on seed 1
}

func ExamplePlan_WriteDOT() {
	plan := reports.Plan{
		{N: 1, File: "namespace.yaml", Kind: "Namespace", Name: "shop"},
		{N: 2, File: "web.yaml", Kind: "Deployment", Namespace: "shop", Name: "web", After: []int{1}},
	}
	if err := plan.WriteDOT(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// digraph plan {
	//   rankdir=LR;
	//   node [shape=box];
	//   1 [label="1. Namespace/shop\nnamespace.yaml"];
	//   2 [label="2. Deployment/shop/web\nweb.yaml"];
	//   1 -> 2;
	// }
}

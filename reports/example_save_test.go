package reports_test

import (
	"fmt"
	"os"

	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
)

func ExampleResults_Save() {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	folder, err := os.MkdirTemp("", "report")
	must(err)
	defer os.RemoveAll(folder)

	scenario, err := scenarios.Builtin("prometheus-outage")
	must(err)
	options := scenarios.Options{Variant: "as-reported"}
	run, err := scenarios.Run(scenario, options)
	must(err)

	results := &reports.Results{Runs: []*scenarios.Result{run}}
	must(results.Record(run, scenario, options))
	must(results.Save(folder))

	saved, err := reports.Load(folder)
	must(err)
	fmt.Println(saved.Results.Verdict(), saved.Results.Runs[0].Violations[0].Subject)
	// Output: Passed StatefulSet/openshift-monitoring/prometheus-k8s
}

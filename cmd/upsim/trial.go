package main

import (
	"fmt"
	"io"

	"github.com/upsim/upsim/scenarios"
)

// mostTrials bounds the runs that are repeated for one variant.
const mostTrials = 5

// tryFixes rehearses the advice for a dump, on each seed that is the first to
// need a fix. A trial that cannot be made costs the results nothing.
func tryFixes(jobs []job, runs []*scenarios.Result, stderr io.Writer) {
	status := newStatusLine(stderr)
	defer status.clear()
	type variant struct {
		scenario *scenarios.Scenario
		name     string
	}
	type need struct {
		variant
		invariant, subject string
	}
	trials, met := map[variant]int{}, map[need]bool{}
	for i, run := range runs {
		job, news := jobs[i], false
		of := variant{job.scenario, job.options.Variant}
		for _, violation := range run.Violations {
			if about := (need{of, violation.Invariant, violation.Subject}); violation.Fix != nil && !met[about] {
				met[about], news = true, true
			}
		}
		if !news || run.Verdict != scenarios.Failed || trials[of] == mostTrials {
			continue
		}
		trials[of]++
		resolved, err := job.scenario.Resolve(job.options.Variant)
		if err == nil && resolved.Cluster.Snapshot != "" {
			status.show(fmt.Sprintf("Trying the fixes on seed %d...", run.Seed))
			err = scenarios.TryFixes(job.scenario, job.options, run)
		}
		if err != nil {
			status.clear()
			fmt.Fprintln(stderr, "warning:", printableError(err))
		}
	}
}

package campaign

import (
	"testing"

	"github.com/upsim/upsim/scenarios"
)

// BenchmarkGeneratedRun is one job of a worker: it generates a scenario and runs it.
func BenchmarkGeneratedRun(b *testing.B) {
	subject, err := newSubject(recipe{Seed: 1}, scenarios.Options{})
	if err != nil {
		b.Fatal(err)
	}
	worker := newBench(subject, scenarios.Options{})
	for run := 0; b.Loop(); run++ {
		if a := worker.do(job{Kind: runJob, Run: run}); a.Fatal != "" || a.Failure != nil {
			b.Fatalf("run %d: %s %v", run, a.Fatal, a.Failure)
		}
	}
}

// Package scenarios runs a cluster update in virtual time and judges it.
//
// A [Scenario] holds a cluster, releases and steps. It is read from a file with
// [Load], taken from the library with [Builtin], or built in Go. [Run] installs
// and updates it with the orchestrator, checks the invariants at every write,
// and returns a [Result]. The same scenario and seed give the same result.
//
//	scenario, err := scenarios.Load("testdata/update.yaml")
//	...
//	result, err := scenarios.Run(scenario, scenarios.Options{Seed: 7})
//	...
//	if !result.AsExpected {
//		t.Error(result.Surprises)
//	}
//
// Runs share nothing that changes, so any number can go on in parallel. Package
// matchers has Gomega matchers for results, and package invariant is for
// writing invariants of one's own.
package scenarios

package scenarios

import "github.com/upsim/upsim/scenarios/internal/runner"

// Server is a back end that other programs can reach. Package live has one.
type Server = runner.Server

// ServeOptions says how to serve a scenario. It takes no Backend and no Controllers.
type ServeOptions = runner.ServeOptions

// Serve is [Run] with an outside program in place of the orchestrator and the
// node pools. The steps before the first update set the cluster up. The server
// then opens it, and the run ends once the program has and the cluster is at
// rest. What the scenario expects is left out, as that is about our own code:
// any violation that is not allowed fails the run, and so does the program's failure.
func Serve(scenario *Scenario, options ServeOptions) (*Result, error) {
	return runner.Serve(scenario, options)
}

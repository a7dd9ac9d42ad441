package scenarios

import (
	"github.com/upsim/upsim/scenarios/internal/applied"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/runner"
)

// Options says how to run a scenario. The zero value works.
type Options = runner.Options

// Cache lets runs share the releases and dumps that they read from paths, so
// that each is read once. It is safe for parallel runs, and the zero value works.
type Cache = input.Cache

// Run runs a scenario once. An error means bad input, or a back end that
// failed. What went wrong in the simulated cluster is in the result.
func Run(scenario *Scenario, options Options) (*Result, error) { return runner.Run(scenario, options) }

// TryFixes repeats the run that gave a result, with the fixes of all its
// violations made before the update, and sets the Trial of each fix.
func TryFixes(scenario *Scenario, options Options, result *Result) error {
	return runner.TryFixes(scenario, options, result)
}

// Updaters are Helm and kubectl, which package updaters has.
type Updaters = applied.Tools

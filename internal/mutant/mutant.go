// Package mutant switches between the mutants that `make mutants` compiles into
// one binary. No ordinary build of the orchestrator imports it.
package mutant

import (
	"os"
	"strconv"
)

// Variable names the mutant that is on from the start, for unit tests.
const Variable = "UPSIM_MUTANT"

var (
	// Active is the number of the mutant that is on, from 1.
	Active, _ = strconv.Atoi(os.Getenv(Variable))
	// Reached, unless it is nil, collects the mutants whose code has run.
	Reached map[int]bool
)

// On reports whether a mutant is the active one.
func On(number int) bool {
	if Reached != nil {
		Reached[number] = true
	}
	return number == Active
}

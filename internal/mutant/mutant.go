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
	// Reached, unless it is nil, collects the mutants that would have made a difference where they stand.
	Reached map[int]bool
)

// Is reports whether a mutant is the active one.
func Is(number int) bool { return number == Active }

// Either chooses between the values that a condition has with and without a mutant.
func Either(number int, mutated, original bool) bool {
	if mutated != original && On(number) {
		return mutated
	}
	return original
}

// On is [Is] for a mutant that always makes a difference.
func On(number int) bool {
	if Reached != nil {
		Reached[number] = true
	}
	return number == Active
}

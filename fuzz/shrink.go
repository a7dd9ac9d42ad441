package fuzz

import (
	"errors"
	"regexp"
	"slices"

	"github.com/upsim/upsim/fuzz/internal/reduce"
	"github.com/upsim/upsim/scenarios"
)

// ErrNoFailure is the error of shrinking a scenario that runs as expected.
var ErrNoFailure = errors.New("the scenario does not fail, so there is nothing to shrink")

// Shrink returns the smallest scenario it can find whose run has the first of
// the given one's [Failures]. The result carries the variant, seed, defects and
// allowances of the options. If the scenario passes without its defects, so does
// the result. Shrinking is deterministic.
func Shrink(scenario *scenarios.Scenario, options scenarios.Options) (*scenarios.Scenario, error) {
	start, err := scenario.Resolve(options.Variant)
	if err != nil {
		return nil, err
	}
	if options.Cache == nil {
		options.Cache = &scenarios.Cache{}
	}
	result, err := scenarios.Run(scenario, options)
	if err != nil {
		return nil, err
	}
	failures := Failures(start, result)
	if len(failures) == 0 {
		return nil, ErrNoFailure
	}
	start.Seed, start.Defects, start.Allow = result.Seed, result.Defects, slices.Concat(start.Allow, options.Allow)
	// What was expected is only tolerated from here on, since shrinking may well remove it.
	for _, expected := range start.Expect.Violations {
		if expected.Subject != "" {
			expected.Invariant += "=" + expected.Subject
		}
		start.Allow = append(start.Allow, expected.Invariant)
	}
	start.Expect.Violations, start.Expect.Warnings = nil, nil
	options.Variant, options.Seed, options.Defects, options.Allow = "", 0, nil, nil

	s := shrinker{options: options, failure: failures[0], reason: result.Reason}
	s.byDefect = len(start.Defects) > 0 && s.passesWithoutDefects(start)
	return reduce.Scenario(start, s.failsAlike)
}

type shrinker struct {
	options scenarios.Options
	failure Failure
	reason  string
	// byDefect is set if the failure goes away with the defects.
	byDefect bool
}

func (s shrinker) failsAlike(candidate *scenarios.Scenario) bool {
	result, err := scenarios.Run(candidate, s.options)
	if err != nil {
		return false
	}
	failures := Failures(candidate, result)
	if s.byDefect {
		return slices.ContainsFunc(failures, func(failure Failure) bool { return failure.Cause() == s.failure.Cause() }) && s.passesWithoutDefects(candidate)
	}
	// With no defect to blame, a smaller scenario could fail for a reason of its own, such
	// as a hold that is no longer lifted. So all that it says must stay, apart from numbers.
	return len(failures) > 0 && failures[0].Invariant == s.failure.Invariant && failures[0].Subject == s.failure.Subject &&
		sameButNumbers(failures[0].Message, s.failure.Message) && sameButNumbers(result.Reason, s.reason)
}

// numbers are the words with a digit in them, generated names among them.
var numbers = regexp.MustCompile(`\S*\d\S*`)

func sameButNumbers(a, b string) bool {
	return numbers.ReplaceAllString(a, "") == numbers.ReplaceAllString(b, "")
}

func (s shrinker) passesWithoutDefects(scenario *scenarios.Scenario) bool {
	cured := *scenario
	cured.Defects = nil
	result, err := scenarios.Run(&cured, s.options)
	return err == nil && result.AsExpected
}

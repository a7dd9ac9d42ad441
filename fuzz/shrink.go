package fuzz

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/upsim/upsim/fuzz/internal/reduce"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// ErrNoFailure is the error of shrinking a scenario whose run has no [Failures].
var ErrNoFailure = errors.New("the scenario violates no invariant and has no unexpected halt, so there is nothing to shrink")

// Shrink returns the smallest scenario it can find whose run has the first of
// the given one's [Failures]. The result carries the variant, defects and allowances
// of the options, a seed with which it fails, and a description of how. If the scenario
// passes without its defects, so does the result. Dumps and releases that are
// named by a path stay whole. Shrinking is deterministic, unless a guest's runs do not repeat.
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

	s := &shrinker{options: options, failure: failures[0], reason: result.Reason, violations: result.Violations, latest: failures[0]}
	if len(start.Defects) > 0 {
		s.cured = s.verdictWithoutDefects(start)
	}
	holds, repeats := s.failsAlike, len(options.Guests) == 0 || s.comesBack(start) == trials
	if !repeats {
		holds = func(candidate *scenarios.Scenario) bool {
			for range 3 {
				if s.failsAlike(candidate) {
					return true
				}
			}
			return false
		}
	}
	shrunk, err := reduce.Scenario(start, holds)
	if err != nil {
		return nil, err
	}
	shrunk.Description = "Fails " + s.latest.String()
	if !repeats {
		shrunk.Description += fmt.Sprintf(". A guest's runs do not repeat: it came back in %d of %d", s.comesBack(shrunk), trials)
	}
	return shrunk, nil
}

// trials is how often a scenario is run to see whether its guests repeat.
const trials = 5

func (s *shrinker) comesBack(scenario *scenarios.Scenario) (count int) {
	for range trials {
		if s.failsAlike(scenario) {
			count++
		}
	}
	return count
}

type shrinker struct {
	options scenarios.Options
	failure Failure
	reason  string
	// violations are all those of the first run.
	violations []invariant.Finding
	// cured is the verdict without the defects, if there are any.
	cured scenarios.Verdict
	// latest is how the smallest scenario so far fails.
	latest Failure
}

func (s *shrinker) failsAlike(candidate *scenarios.Scenario) bool {
	// With a guest it would run, but could not be saved.
	if len(candidate.Steps) == 0 {
		return false
	}
	result, err := scenarios.Run(candidate, s.options)
	if err != nil {
		return false
	}
	failures := Failures(candidate, result)
	at := slices.IndexFunc(failures, func(failure Failure) bool { return failure.Cause() == s.failure.Cause() })
	alike := at >= 0
	if s.cured == scenarios.Passed || s.cured == scenarios.Inconclusive {
		alike = alike && slices.Contains([]scenarios.Verdict{scenarios.Passed, s.cured}, s.verdictWithoutDefects(candidate))
	} else {
		// With no defect to blame, a smaller scenario could fail for a reason of its own, such
		// as a hold that is no longer lifted. So all that it says must stay, apart from numbers.
		alike = at == 0 && !s.addsInvariant(result) && failures[0].Subject == s.failure.Subject &&
			sameButNumbers(failures[0].Message, s.failure.Message) && sameButNumbers(result.Reason, s.reason)
	}
	if alike {
		s.latest = failures[at]
	}
	return alike
}

// addsInvariant reports whether a run breaks one that the first did not, as it does if a guest has lost a permission.
func (s *shrinker) addsInvariant(result *scenarios.Result) bool {
	return slices.ContainsFunc(result.Violations, func(f invariant.Finding) bool {
		return !slices.ContainsFunc(s.violations, func(first invariant.Finding) bool { return first.Invariant == f.Invariant })
	})
}

// numbers are the words with a digit in them, generated names among them, and lists of such.
var numbers = regexp.MustCompile(`\S*\d\S*( (and )?\S*\d\S*)*`)

func sameButNumbers(a, b string) bool {
	return numbers.ReplaceAllString(a, "") == numbers.ReplaceAllString(b, "")
}

func (s *shrinker) verdictWithoutDefects(scenario *scenarios.Scenario) scenarios.Verdict {
	cured := *scenario
	cured.Defects = nil
	result, err := scenarios.Run(&cured, s.options)
	if err != nil {
		return scenarios.Failed
	}
	return result.Verdict
}

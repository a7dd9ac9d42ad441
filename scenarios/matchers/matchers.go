// Package matchers has Gomega matchers for the result of a scenario. When one
// fails it prints the findings, their causes, and how to replay the run.
//
//	result, err := scenarios.Run(scenario, scenarios.Options{Seed: 7})
//	Expect(err).NotTo(HaveOccurred())
//	Expect(result).To(HaveOutcome(invariant.Completed))
//	Expect(result).NotTo(Violate("available", "StatefulSet/shop/db"))
//
// A negated matcher never passes for want of looking. It fails if the run has
// no such invariant or subject, or gave the invariant nothing to check.
package matchers

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onsi/gomega/types"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
)

// Pass matches a run that was as its scenario expects. Unless that says
// otherwise, this means Completed with no violation. An inconclusive run does
// not pass.
func Pass() types.GomegaMatcher {
	return matcher{"pass", func(result *scenarios.Result) (bool, error) { return result.Verdict == scenarios.Passed, nil }}
}

// HaveOutcome matches a run that ended so.
func HaveOutcome(outcome invariant.Outcome) types.GomegaMatcher {
	return matcher{"have the outcome " + string(outcome), func(result *scenarios.Result) (bool, error) {
		if known := []invariant.Outcome{invariant.Completed, invariant.Blocked, invariant.Stuck, invariant.Crashed}; !slices.Contains(known, outcome) {
			return false, fmt.Errorf("there is no outcome %q; there are: %v", outcome, known)
		}
		return result.Outcome == outcome, nil
	}}
}

// Violate matches a run that violated the invariant or check of that name,
// allowed or not. It takes at most one subject, written Kind/namespace/name.
func Violate(name string, subject ...string) types.GomegaMatcher {
	return matcher{"violate " + phrase(name, subject), func(result *scenarios.Result) (bool, error) {
		if found, err := find(result, result.Violations, name, subject); found || err != nil {
			return found, err
		}
		return false, exercised(result, name)
	}}
}

// WarnOf matches a run with a warning of that kind, which may be the name of an
// invariant. It takes at most one subject, written Kind/namespace/name.
func WarnOf(kind string, subject ...string) types.GomegaMatcher {
	return matcher{"warn of " + phrase(kind, subject), func(result *scenarios.Result) (bool, error) {
		if found, err := find(result, result.Warnings, kind, subject); found || err != nil || slices.Contains(invariants.WarningKinds(), kind) {
			return found, err
		}
		return false, exercised(result, kind)
	}}
}

func phrase(name string, subject []string) string {
	return strings.Join(append([]string{name}, subject...), " for ")
}

func find(result *scenarios.Result, findings []invariant.Finding, name string, subject []string) (bool, error) {
	if len(subject) > 1 {
		return false, fmt.Errorf("give one subject, not %d: use a matcher for each", len(subject))
	}
	found := slices.ContainsFunc(findings, func(finding invariant.Finding) bool {
		return finding.Invariant == name && (len(subject) == 0 || finding.Subject == subject[0])
	})
	if !found && len(subject) == 1 && !mentions(result, subject[0]) {
		return false, fmt.Errorf("the run has no %s: write a subject as Kind/namespace/name, or Kind/name\n%s", subject[0], account(result))
	}
	return found, nil
}

// mentions reports whether a run had the subject. A result that was read from a
// file has no trace, and knows only its workloads and findings.
func mentions(result *scenarios.Result, subject string) bool {
	if _, checked := result.Checked[strings.TrimPrefix(subject, "Check/")]; checked && strings.HasPrefix(subject, "Check/") {
		return true
	}
	if slices.ContainsFunc(result.Workloads, func(w invariant.Workload) bool { return w.Subject == subject }) ||
		slices.ContainsFunc(slices.Concat(result.Violations, result.Warnings), func(f invariant.Finding) bool { return f.Subject == subject }) {
		return true
	}
	if result.Trace != nil {
		for event := range result.Trace.All() {
			if strings.HasSuffix(subject, event.Key.Name) && event.Key.String() == subject {
				return true
			}
		}
	}
	return false
}

// exercised fails unless the absence of a finding means something.
func exercised(result *scenarios.Result, name string) error {
	switch count, known := result.Checked[name]; {
	case !known:
		return fmt.Errorf("the run has no invariant or check %q; it has: %s", name, strings.Join(slices.Sorted(maps.Keys(result.Checked)), ", "))
	case count == 0:
		return fmt.Errorf("%s was not exercised: the run gave it nothing to check\n%s", name, account(result))
	}
	return nil
}

type matcher struct {
	// wanted completes "Expected the run to".
	wanted string
	match  func(*scenarios.Result) (bool, error)
}

func (m matcher) Match(actual any) (bool, error) {
	result, isResult := actual.(*scenarios.Result)
	if !isResult || result == nil {
		return false, fmt.Errorf("expected a *scenarios.Result that is not nil, got %T", actual)
	}
	return m.match(result)
}

func (m matcher) FailureMessage(actual any) string {
	return "Expected the run to " + m.wanted + ".\n" + account(actual.(*scenarios.Result))
}

func (m matcher) NegatedFailureMessage(actual any) string {
	return "Expected the run not to " + m.wanted + ".\n" + account(actual.(*scenarios.Result))
}

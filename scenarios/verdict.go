package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// The kinds of finding that the runner itself raises.
const (
	assumedWarning     = "assumed"
	inputWarning       = "input"
	notModelledWarning = "not-modelled"
	notCheckedWarning  = invariants.NotChecked
	apiOutageWarning   = "api-outage"
	stepsViolation     = "steps"
)

// checkNames refuses what could never match: a misspelt expectation or
// allowance, or a check that hides behind another's name.
func (r *run) checkNames() error {
	names := append(invariants.WarningKinds(), assumedWarning, inputWarning, notModelledWarning, notCheckedWarning, apiOutageWarning, stepsViolation)
	for _, entry := range invariants.Catalog() {
		names = append(names, entry.Name)
	}
	for _, own := range r.ownInvariants() {
		if own.Name == "" || own.Start == nil || slices.Contains(names, own.Name) {
			return r.scenario.source.errorAt("checks", fmt.Errorf("each check and invariant needs a body and a name of its own, and %q has not", own.Name))
		}
		names = append(names, own.Name)
	}
	slices.Sort(names)
	for _, match := range slices.Concat(r.scenario.Expect.Violations, r.scenario.Expect.Warnings, allowances(r.scenario.Allow)) {
		if !slices.Contains(names, match.Invariant) {
			return fmt.Errorf("cannot expect or allow %q: it is not one of %s", match.Invariant, listed(slices.Compact(names)))
		}
	}
	return nil
}

func allowances(entries []string) []Match {
	matches := make([]Match, len(entries))
	for i, entry := range entries {
		matches[i].Invariant, matches[i].Subject, _ = strings.Cut(entry, "=")
	}
	return matches
}

// recordEnd notes how things stand when the run is over.
func (r *run) recordEnd(crash *sim.Crash) {
	r.warnOfUnmodelled()
	result := &r.result
	result.Objects = allObjects(r.view)
	result.Nodes = r.machines.counts()

	conditions := r.clusterVersion().Status.Conditions
	switch progressing := api.FindCondition(conditions, api.Progressing); {
	case crash != nil:
		result.Reason = crash.Error()
	case result.Outcome == invariant.Blocked:
		result.Reason = api.FindCondition(conditions, api.ReleaseAccepted).Message
	case result.Outcome == invariant.Stuck && r.requested != nil && progressing.Status == metav1.ConditionTrue:
		result.Reason = progressing.Message
	case result.Outcome == invariant.Stuck && !r.pools.Updated():
		result.Reason = "the update of the nodes did not finish"
	}

	// A step that waits for an update which did not complete is rightly left out.
	if next := r.director.next; next < len(r.scenario.Steps) && (result.Outcome == invariant.Completed ||
		crash == nil && r.scenario.Steps[next].Install == "" && !r.scenario.Steps[next].AfterUpdate) {
		result.Violations = append(result.Violations, invariant.Finding{
			Invariant: stepsViolation, Subject: fmt.Sprintf("Step/%d", next+1), From: seconds(r.kernel.Elapsed()), To: seconds(r.kernel.Elapsed()),
			Message: fmt.Sprintf("step %d of %d was never taken, nor any after it", next+1, len(r.scenario.Steps)),
			Advice:  "Check what the step waits for, or give it atLatest.",
		})
	}
}

func (r *run) giveVerdict() {
	s, result, report := r.scenario, &r.result, r.panel.Report()
	for _, subject := range slices.Sorted(maps.Keys(s.Floors)) {
		if subject != "*" && !slices.ContainsFunc(report.Workloads, func(w invariant.Workload) bool { return w.Subject == subject }) {
			r.warn(notCheckedWarning, subject, "it has a floor, but the run had no such workload")
		}
	}
	result.Scenario, result.Variant, result.Seed, result.Defects = s.Name, r.options.Variant, s.Seed, s.Defects
	result.Backend = r.backendName()
	result.Replay = r.replayCommand()
	if r.installed != nil {
		result.From = r.installed.Version
	}
	if r.requested != r.installed && !r.owesNothing() {
		result.To = r.requested.Version
	}
	result.Checked, result.Workloads = report.Checked, report.Workloads
	if r.owesNothing() {
		result.Checked["update-finishes"] = 0
	}
	result.Violations = append(report.Violations, result.Violations...)
	result.Warnings = append(report.Warnings, result.Warnings...)

	if expected := cmp.Or(s.Expect.Outcome, invariant.Completed); result.Outcome != expected {
		result.surprise("the outcome is %s, not %s", result.Outcome, expected)
	}
	result.expect("violation", s.Expect.Violations, result.Violations)
	result.expect("warning", s.Expect.Warnings, result.Warnings)
	for i, allowance := range allowances(s.Allow) {
		allow := func(finding *invariant.Finding) { finding.Allowed = true }
		if allowance.mark(result.Violations, allow)+allowance.mark(result.Warnings, allow) == 0 {
			result.UnusedAllow = append(result.UnusedAllow, s.Allow[i])
		}
	}
	for _, finding := range result.Violations {
		if !finding.Expected && !finding.Allowed {
			result.surprise("%s is violated by %s", finding.Invariant, finding.Subject)
		}
	}
	inconclusive := false
	for _, finding := range result.Warnings {
		if finding.Expected || finding.Allowed {
			continue
		}
		inconclusive = inconclusive || finding.Invariant == notCheckedWarning
		if r.options.Strict {
			result.surprise("the run is strict, and %s has a warning of %s", finding.Subject, finding.Invariant)
		}
	}

	result.AsExpected = len(result.Surprises) == 0
	switch {
	case !result.AsExpected:
		result.Verdict = Failed
	case inconclusive:
		result.Verdict = Inconclusive
	default:
		result.Verdict = Passed
	}
}

func (r *Result) surprise(format string, arguments ...any) {
	r.Surprises = append(r.Surprises, fmt.Sprintf(format, arguments...))
}

func (r *Result) expect(what string, matches []Match, findings []invariant.Finding) {
	for _, match := range matches {
		if match.mark(findings, func(finding *invariant.Finding) { finding.Expected = true }) > 0 {
			continue
		}
		description := match.Invariant
		if match.Subject != "" {
			description += " on " + match.Subject
		}
		if match.Says != "" {
			description += fmt.Sprintf(" that says %q", match.Says)
		}
		r.surprise("a %s of %s was expected, and there is none", what, description)
	}
}

// mark visits the findings that match, and counts them.
func (m Match) mark(findings []invariant.Finding, visit func(*invariant.Finding)) (count int) {
	says := func(text string) bool { return strings.Contains(text, m.Says) }
	for i := range findings {
		finding := &findings[i]
		if finding.Invariant == m.Invariant && fits(m.Subject, finding.Subject) && (says(finding.Message) || slices.ContainsFunc(finding.Cause, says)) {
			visit(finding)
			count++
		}
	}
	return count
}

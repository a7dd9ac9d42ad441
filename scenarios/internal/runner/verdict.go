package runner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/duration"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// stepsViolation is the kind of finding for a step that was never taken.
const stepsViolation = "steps"

// checkNames refuses what could never match: a misspelt expectation or
// allowance, or a check that hides behind another's name.
func (r *run) checkNames() error {
	names := append(invariants.WarningKinds(), stepsViolation)
	for _, entry := range invariants.Catalog() {
		names = append(names, entry.Name)
	}
	for _, own := range r.ownInvariants() {
		if own.Name == "" || own.Start == nil || slices.Contains(names, own.Name) {
			return format.SourceOf(r.scenario).ErrorAt("checks", fmt.Errorf("each check and invariant needs a body and a name of its own, and %q has not", own.Name))
		}
		names = append(names, own.Name)
	}
	slices.Sort(names)
	unknown := func(name string) error {
		return fmt.Errorf("cannot expect or allow %q: it is not one of %s", name, strings.Join(slices.Compact(names), ", "))
	}
	for _, match := range slices.Concat(r.scenario.Expect.Violations, r.scenario.Expect.Warnings) {
		if !slices.Contains(names, match.Invariant) {
			return unknown(match.Invariant)
		}
	}
	for _, entry := range r.scenario.Allow {
		if glob, _, _ := strings.Cut(entry, "="); !slices.ContainsFunc(names, func(name string) bool { return fitsGlob(glob, name) }) {
			return unknown(glob)
		}
	}
	return nil
}

// recordEnd notes how things stand when the run is over.
func (r *run) recordEnd(crash *sim.Crash) {
	r.gaps.Look()
	r.gaps.Report(r.warn)
	for _, unused := range r.guests.Unused() {
		r.warn(invariants.NotChecked, "Component/"+unused.Name, "never ran, since no pod has the image "+unused.Image)
	}
	result := &r.result
	result.Objects = admin.AllObjects(r.view)
	result.Nodes = r.machines.Counts()
	if result.Outcome == invariant.Stuck && r.nodes.Outcome() != invariant.Completed {
		result.Reason = "the update of the nodes did not finish"
	}
	r.nodes.Describe(result)
	r.updater.Describe(result)
	if crash != nil {
		result.Reason = crash.Error()
	}

	// A step that waits for an update which did not complete is rightly left out.
	if next := r.director.next; next < len(r.scenario.Steps) && (result.Outcome == invariant.Completed ||
		crash == nil && r.scenario.Steps[next].Install == "" && !r.scenario.Steps[next].AfterUpdate) {
		result.Violations = append(result.Violations, invariant.Finding{
			Invariant: stepsViolation, Subject: fmt.Sprintf("Step/%d", next+1), From: duration.Seconds(r.kernel.Elapsed()), To: duration.Seconds(r.kernel.Elapsed()),
			Message: fmt.Sprintf("step %d of %d was never taken, nor any after it", next+1, len(r.scenario.Steps)),
			Advice:  "Check what the step waits for, or give it atLatest.",
		})
	}
}

func (r *run) gatherFindings() {
	s, result, report := r.scenario, &r.result, r.monitor.Findings()
	for _, subject := range slices.Sorted(maps.Keys(s.Floors)) {
		if subject != "*" && !slices.ContainsFunc(report.Workloads, func(w invariant.Workload) bool { return w.Subject == subject }) {
			r.warn(invariants.NotChecked, subject, "it has a floor, but the run had no such workload")
		}
	}
	result.Scenario, result.Variant, result.Seed, result.Defects = s.Name, r.options.Variant, s.Seed, s.Defects
	result.Backend = r.backendName()
	result.Replay = r.replayCommand()
	result.Strict = r.options.Strict
	result.Checked, result.Workloads = report.Checked, report.Workloads
	if r.owesNothing() {
		result.Checked[invariants.UpdateFinishes] = 0
	}
	// A pod that only waited for the node of an accepted hang has recovered with it.
	report.Violations = slices.DeleteFunc(report.Violations, func(f invariant.Finding) bool { return f.Invariant == invariants.Recovers && r.beyond.whole[f.Subject] })
	result.Violations = slices.Concat(report.Violations, r.beyond.violations, result.Violations)
	if result.Violations == nil {
		result.Violations = []invariant.Finding{}
	}
	result.Warnings = append(report.Warnings, result.Warnings...)
}

// judged returns the result with its verdict, and leaves the run's own findings unmarked.
func (r *run) judged() *format.Result {
	s, result := r.scenario, new(r.result)
	result.Violations, result.Warnings = slices.Clone(result.Violations), slices.Clone(result.Warnings)

	acceptedHang := s.Expect.Outcome == "" && result.Outcome == invariant.Stuck && r.acceptsHang(result.Violations)
	if expected := cmp.Or(s.Expect.Outcome, invariant.Completed); result.Outcome != expected && !acceptedHang {
		surprise(result, "the outcome is %s, not %s", result.Outcome, expected)
	}
	expect(result, "violation", s.Expect.Violations, result.Violations)
	expect(result, "warning", s.Expect.Warnings, result.Warnings)
	r.accept(result)
	for _, finding := range result.Violations {
		if !finding.Expected && !finding.Allowed {
			surprise(result, "%s is violated by %s", finding.Invariant, finding.Subject)
		}
	}
	inconclusive := false
	for _, finding := range result.Warnings {
		if finding.Expected || finding.Allowed {
			continue
		}
		inconclusive = inconclusive || finding.Invariant == invariants.NotChecked
		if r.options.Strict {
			surprise(result, "the run is strict, and %s has a warning of %s", finding.Subject, finding.Invariant)
		}
	}

	result.AsExpected = len(result.Surprises) == 0
	switch {
	case !result.AsExpected:
		result.Verdict = format.Failed
	case inconclusive:
		result.Verdict = format.Inconclusive
	default:
		result.Verdict = format.Passed
	}
	return result
}

func surprise(r *format.Result, words string, arguments ...any) {
	r.Surprises = append(r.Surprises, fmt.Sprintf(words, arguments...))
}

func expect(r *format.Result, what string, matches []format.Match, findings []invariant.Finding) {
	for _, match := range matches {
		if mark(match, findings, func(finding *invariant.Finding) { finding.Expected = true }) > 0 {
			continue
		}
		description := match.Invariant
		if match.Subject != "" {
			description += " on " + match.Subject
		}
		if match.Says != "" {
			description += fmt.Sprintf(" that says %q", match.Says)
		}
		surprise(r, "a %s of %s was expected, and there is none", what, description)
		r.Unmet = append(r.Unmet, r.Surprises[len(r.Surprises)-1])
	}
}

// mark visits the findings that match, and counts them.
func mark(m format.Match, findings []invariant.Finding, visit func(*invariant.Finding)) (count int) {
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
